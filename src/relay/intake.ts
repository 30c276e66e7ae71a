// From a relay's batch to the hub's store.
import type { Core } from '../core.ts';
import { messageOf, Refusal } from '../errors.ts';
import { sanitize } from '../events/sanitize.ts';
import type { Attributes, Session } from '../state/session.ts';
import { oneLine } from '../text.ts';
import type { Batch as Transaction } from '../tracker/batch.ts';
import { idOnHub } from './identity.ts';
import { presumeEnded } from './presume-ended.ts';
import { type Batch, type Cursor, type EventItem, read, type SessionItem } from './protocol.ts';
import { sessionFrom } from './session-schema.ts';
import { shifted, shiftedSession } from './skew.ts';

// The relay has cut strings at 64 KB. This leaves room for its marker.
const LONGEST_STRING = 65 * 1024;
const FAULTS_LOGGED = 10;

/** Commits what one relay sends, each batch together with its cursor. */
export class Intake {
  readonly #core: Core;
  readonly #relayId: string;
  readonly #machineId: string;
  readonly #cursorKey: string;

  /** `machineId` is that of the relay's own machine, on the hub. */
  constructor(core: Core, relayId: string, machineId: string) {
    this.#core = core;
    this.#relayId = relayId;
    this.#machineId = machineId;
    this.#cursorKey = `relay_cursor:${relayId}`;
  }

  cursor(): Cursor | null {
    return this.#core.store.meta.get<Cursor>(this.#cursorKey) ?? null;
  }

  async take(batch: Batch): Promise<void> {
    const { tracker, store, machines, clock, problems } = this.#core;
    const { cursor, gone } = batch;
    const { sessions, events, faults } = readItems(batch);
    for (const { id, name } of batch.machines)
      machines.see({ id: idOnHub(this.#relayId, id), name, kind: 'relay', lastSeenAt: clock.now() });
    const committed = tracker.commit((transaction) => {
      for (const { machineId, id } of gone)
        presumeEnded(transaction, idOnHub(this.#relayId, machineId), id, 'forgotten', clock.now());
      for (const item of sessions) this.#mirror(transaction, item, cursor.offset);
      for (const item of events) this.#log(transaction, item, cursor.offset);
      if (faults.length > 0) this.#logFaults(transaction, faults);
      store.meta.set(this.#cursorKey, cursor);
    });
    // The machines are online from now, so nothing may read their cards before this is on them.
    tracker.flush();
    await committed;
    if (faults.length === 0) return;
    const what = `${machines.labelOf(this.#machineId)} sent something that this hub cannot read (${faults[0]})`;
    problems.report(`unread:${this.#relayId}`, `${what}. Run the same version of Headspace on both.`);
  }

  #mirror(transaction: Transaction, { session: sent, onCard, usage, ...item }: SessionItem, offset: number): void {
    const { store } = this.#core;
    const told = shiftedSession(sessionFrom(sent), offset);
    const card = this.#cardFor(told.agentId);
    const collisions = told.notes.collisions?.map((other) => ({ ...other, agentId: this.#cardFor(other.agentId) }));
    const ours: Session = {
      ...told,
      machineId: idOnHub(this.#relayId, told.machineId),
      agentId: card,
      attributes: withoutHandles(told.attributes),
      notes: { ...told.notes, collisions },
    };
    const takesCard = told.agentId !== null && (onCard || card === null);
    const { agentId } = transaction.mirror(ours, takesCard, { delivery: item.delivery, trusted: item.trusted });
    if (card === null && told.agentId !== null && agentId !== null)
      store.relay.pairCards(this.#relayId, told.agentId, agentId);
    for (const row of usage) store.usage.replace({ ...row, machineId: ours.machineId, sessionId: ours.id });
  }

  #log(transaction: Transaction, item: EventItem, offset: number): void {
    const { sessionId, project, type, source, trusted } = item;
    const machineId = idOnHub(this.#relayId, item.machineId);
    const data = sanitize(item.data, LONGEST_STRING);
    if (type === 'StateChange' && typeof data.agent_id === 'number') data.agent_id = this.#cardFor(data.agent_id);
    // An event from the future would sit on top of the log until its time came.
    const at = Math.min(shifted(item.at, offset), this.#core.clock.now());
    const texts = { project: project && oneLine(project), summary: oneLine(item.summary, 1000) };
    transaction.log({ at, machineId, sessionId, type, source, trusted, data, ...texts }, item.delivery);
  }

  #logFaults(transaction: Transaction, faults: string[]): void {
    transaction.log({
      at: this.#core.clock.now(),
      machineId: this.#machineId,
      sessionId: null,
      project: null,
      type: 'RelayGap',
      source: 'headspace',
      trusted: true,
      summary: oneLine(`${faults.length} item(s) from this machine could not be read: ${faults[0]}`),
      data: sanitize({ cause: 'unreadable', count: faults.length, faults: faults.slice(0, FAULTS_LOGGED) }),
    });
  }

  #cardFor(theirAgentId: number | null): number | null {
    return theirAgentId === null ? null : (this.#core.store.relay.cardFor(this.#relayId, theirAgentId) ?? null);
  }
}

function readItems(batch: Batch): { sessions: SessionItem[]; events: EventItem[]; faults: string[] } {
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
        if (!listed.has(machineOf(item))) throw new Refusal(400, "machineId: expected one of the batch's machines");
        return [item];
      } catch (error) {
        faults.push(messageOf(error));
        return [];
      }
    });
  return {
    sessions: readAll(batch.sessions, read.session, ({ session }) => session.machineId),
    events: readAll(batch.events, read.event, ({ machineId }) => machineId),
    faults,
  };
}

/** Another machine's transcript and terminal name nothing here, or worse, something else. */
function withoutHandles({ transcriptPath: _path, terminal, ...shown }: Attributes): Attributes {
  return { ...shown, reportedPane: shown.reportedPane ?? terminal?.tmuxPane ?? undefined };
}
