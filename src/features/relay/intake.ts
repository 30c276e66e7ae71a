// From a relay's batch to the hub's store.

import type { Services } from '../../adapters/adapters.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { sanitize } from '../../lib/sanitize.ts';
import { oneLine } from '../../lib/text.ts';
import { EVENT_KINDS, type NewEvent } from '../../state/event.ts';
import { unpack } from '../../store/packed-facts.ts';
import type { Batch as Transaction } from '../../tracker/batch.ts';
import { ownEvent } from '../../tracker/own-events.ts';
import { idOnHub } from './identity.ts';
import { presumeEnded } from './presume-ended.ts';
import {
  type Batch,
  type Cursor,
  checkedFacts,
  type EventItem,
  type ItemReader,
  type SessionItem,
} from './protocol.ts';
import { shifted, shiftedView } from './shift-times.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines' | 'problems' | 'adapters'>;

// The relay has cut strings at 64 KB. This leaves room for its marker.
const LONGEST_STRING = 65 * 1024;
const FAULTS_LOGGED = 10;

/** Commits what one relay sends, each batch together with its cursor. */
export class Intake {
  readonly #deps: Deps;
  readonly #relayId: string;
  readonly #machineId: string;
  readonly #cursorKey: string;
  readonly #items: ItemReader;

  /** `machineId` is that of the relay's own machine, on the hub. */
  constructor(deps: Deps, relayId: string, machineId: string, items: ItemReader) {
    this.#deps = deps;
    this.#items = items;
    this.#relayId = relayId;
    this.#machineId = machineId;
    this.#cursorKey = `relay_cursor:${relayId}`;
  }

  cursor(): Cursor | null {
    return this.#deps.store.meta.get<Cursor>(this.#cursorKey) ?? null;
  }

  async take(batch: Batch): Promise<void> {
    const { tracker, store, machines, clock, problems } = this.#deps;
    const { cursor, gone } = batch;
    const { sessions, events, faults } = readItems(batch, this.#items);
    for (const { id, name } of batch.machines)
      machines.see({ id: idOnHub(this.#relayId, id), name, kind: 'relay', lastSeenAt: clock.now() });
    const committed = tracker.commit((transaction) => {
      for (const { machineId, id } of gone)
        presumeEnded(transaction, idOnHub(this.#relayId, machineId), id, 'forgotten', clock.now());
      for (const item of sessions) this.#mirror(transaction, item);
      for (const item of events) this.#log(transaction, item, cursor.offset);
      if (faults.length > 0) this.#logFaults(transaction, faults);
      store.meta.set(this.#cursorKey, cursor);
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
    const [machineId, theirCard] = [idOnHub(this.#relayId, sent.machine_id), sent.agent_id];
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
      machineId: idOnHub(this.#relayId, event.machineId),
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
