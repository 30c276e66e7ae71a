// From a relay's batch to the hub's store.

import type { Services } from '../../adapters/adapters.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { sanitize } from '../../lib/sanitize.ts';
import { oneLine } from '../../lib/text.ts';
import { type Delivery, deliveryAt, EVENT_KINDS, type NewEvent } from '../../state/event.ts';
import { unpack } from '../../store/packed-facts.ts';
import type { Batch as Transaction } from '../../tracker/batch.ts';
import { ownEvent } from '../../tracker/own-events.ts';
import { presumeEnded } from './presume-ended.ts';
import { type Batch, checkedFacts, type EventItem, type ItemReader, type SessionItem } from './protocol.ts';
import { shifted, shiftedView } from './shift-times.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines' | 'problems' | 'adapters'>;

// The relay has cut strings at 64 KB. This leaves room for its marker.
const LONGEST_STRING = 65 * 1024;
const FAULTS_LOGGED = 10;

interface Sender {
  /** Names the database whose card numbers it sends. */
  relayId: string;
  /** That of the relay's own machine, on the hub. */
  machineId: string;
  items: ItemReader;
  /** A machine's id on the hub, from its id on the relay. */
  idOf(id: string): string;
}

/** Commits what one relay sends. */
export class Intake {
  readonly #deps: Deps;
  readonly #relayId: string;
  readonly #machineId: string;
  readonly #items: ItemReader;
  readonly #idOf: Sender['idOf'];

  constructor(deps: Deps, { relayId, machineId, items, idOf }: Sender) {
    this.#deps = deps;
    this.#items = items;
    this.#relayId = relayId;
    this.#machineId = machineId;
    this.#idOf = idOf;
  }

  /** `sent.at` is when it left the relay. `saveCursor` runs in the same transaction, so each event counts once. */
  async take(
    batch: Batch,
    sent: { at: number; isOnline: boolean },
    saveCursor: (transaction: Transaction) => void,
  ): Promise<void> {
    const { tracker, machines, clock, problems } = this.#deps;
    const { cursor, gone } = batch;
    const aged = <Item extends { delivery: Delivery }>(item: Item): Item =>
      item.delivery === 'live' ? { ...item, delivery: deliveryAt(sent.at, clock.now()) } : item;
    const { sessions, events, faults } = readItems(batch, this.#items);
    for (const { id, name } of batch.machines)
      machines.see({ id: this.#idOf(id), name, kind: 'relay', lastSeenAt: sent.at }, sent.isOnline);
    const committed = tracker.commit((transaction) => {
      for (const { machineId, id } of gone)
        presumeEnded(transaction, this.#idOf(machineId), id, 'forgotten', clock.now());
      for (const item of sessions) this.#mirror(transaction, aged(item));
      for (const item of events) this.#log(transaction, aged(item), cursor.offset);
      if (faults.length > 0) this.#logFaults(transaction, faults);
      saveCursor(transaction);
    });
    // The machines are online from now, so nothing may read their cards before this is on them.
    tracker.flush();
    await committed;
    if (faults.length === 0) return;
    const what = `${machines.labelOf(this.#machineId)} sent something that this hub cannot read (${faults[0]})`;
    problems.report(`unread:${this.#relayId}`, `${what}. Run the same version of Headspace on both.`, { isPast: true });
  }

  #mirror(transaction: Transaction, { session: sent, onCard, usage, allUsage, delivery, trusted }: SessionItem): void {
    const { store } = this.#deps;
    const [machineId, theirCard] = [this.#idOf(sent.machine_id), sent.agent_id];
    const card = this.#cardFor(theirCard);
    const collisions = sent.collisions.map((other) => ({ ...other, agent_id: this.#cardFor(other.agent_id) }));
    const changes = sent.changes && {
      ...sent.changes,
      conflicts_with: sent.changes.conflicts_with.flatMap((id) => this.#cardFor(id) ?? []),
    };
    const conflicts = sent.display.conflicts.map((other) => ({ ...other, agent_id: this.#cardFor(other.agent_id) }));
    // The user will paste this into a shell, so from a relay it is taken only in the usual form.
    const [, program] = /^(\w+)(?: -S [\w./@-]+)? attach(?: -t)? \w[\w-]*$/.exec(sent.launch?.attach ?? '') ?? [];
    const isPlain = program === 'tmux' || this.#deps.adapters.all.some(({ cli }) => cli === program);
    const view = {
      ...sent,
      launch: sent.launch && { ...sent.launch, attach: isPlain ? sent.launch.attach : null },
      machine_id: machineId,
      agent_id: card,
      collisions,
      changes,
      display: { ...sent.display, conflicts },
    };
    const mirrored = transaction.mirror(view, theirCard !== null && (onCard || card === null), { delivery, trusted });
    const { cardId } = mirrored;
    if (card === null && theirCard !== null && cardId !== null) store.relay.pairCards(this.#relayId, theirCard, cardId);
    store.usage.replace(mirrored, usage, allUsage);
  }

  #log(transaction: Transaction, event: NewEvent, offset: number): void {
    const { kind, data, project, summary } = event;
    const hasCard = kind === 'state-change' && typeof data.agent_id === 'number';
    transaction.log({
      ...event,
      machineId: this.#idOf(event.machineId),
      // An event from the future would sit on top of the log until its time came.
      at: Math.min(shifted(event.at, offset), this.#deps.clock.now()),
      data: hasCard ? { ...data, agent_id: this.#cardFor(Number(data.agent_id)) } : data,
      project: project && oneLine(project),
      summary: oneLine(summary, 1000),
    });
  }

  #logFaults(transaction: Transaction, faults: string[]): void {
    const summary = oneLine(`${faults.length} item(s) from this machine could not be read: ${faults[0]}`);
    const data = sanitize({ cause: 'unreadable', count: faults.length, faults: faults.slice(0, FAULTS_LOGGED) });
    transaction.log(ownEvent({ type: 'RelayGap', summary, data }, this.#machineId, this.#deps.clock.now()));
  }

  #cardFor(theirCardId: number | null): number | null {
    return theirCardId === null ? null : (this.#deps.store.relay.cardFor(this.#relayId, theirCardId) ?? null);
  }
}

function readItems(batch: Batch, items: ItemReader): { sessions: SessionItem[]; events: NewEvent[]; faults: string[] } {
  const listed = new Set(batch.machines.map(({ id }) => id));
  const faults: string[] = [];
  const readAll = <Item>(
    values: unknown[],
    readOne: (value: unknown) => Item,
    machineOf: (item: Item) => string,
  ): Item[] =>
    values.flatMap((value) => {
      try {
        const item = readOne(value);
        if (!listed.has(machineOf(item))) throw new HttpError(400, "machineId: expected one of the batch's machines");
        return [item];
      } catch (error) {
        faults.push(messageOf(error));
        return [];
      }
    });
  const readSession = (value: unknown): SessionItem => {
    const item = items.session(value);
    return { ...item, session: shiftedView(item.session, batch.cursor.offset) };
  };
  return {
    sessions: readAll(batch.sessions, readSession, ({ session }) => session.machine_id),
    events: readAll(
      batch.events,
      (value) => eventFrom(items.event(value)),
      ({ machineId }) => machineId,
    ),
    faults,
  };
}

function eventFrom(item: EventItem): NewEvent {
  const data = sanitize(item.data, LONGEST_STRING);
  const { facts, words } = unpack(item, data);
  return {
    ...item,
    kind: EVENT_KINDS.find((kind) => kind === item.kind) ?? 'other',
    data,
    facts: checkedFacts(facts),
    words,
  };
}
