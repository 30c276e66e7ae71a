import { type Draft, draftOf, type Entry, twinOf } from '../events/entry.ts';
import { projectOf } from '../state/board.ts';
import { type CorrelationMethod, correlate } from '../state/correlation.ts';
import { isSameProcess } from '../state/life.ts';
import type { Observation } from '../state/observation.ts';
import { asHistory, concludedReply, type Rules, reduce } from '../state/reducer.ts';
import { newSession, type Session, sessionKey, type TentativeReply } from '../state/session.ts';
import type { NewEntry } from '../store/event-log.ts';
import type { Store } from '../store/store.ts';
import type { Board } from './board.ts';
import type { Accepted, Change, Delivery, Report } from './report.ts';
import { stateChangeDraft } from './state-change.ts';

/** The work of one transaction. It changes nothing in memory, so a failed commit leaves no trace. */
export class Batch {
  readonly changes: Change[] = [];
  readonly #store: Store;
  readonly #board: Board;
  readonly #rules: Rules;
  readonly #staged = new Map<string, { session: Session; stored: Session | undefined }>();
  /** The cards that have changed hands in this batch, each with its new session's key. */
  readonly #seated = new Map<number, string>();
  readonly #expired: Session[] = [];

  constructor(store: Store, board: Board, rules: Rules) {
    this.#store = store;
    this.#board = board;
    this.#rules = rules;
  }

  session(machineId: string, id: string): Session | undefined {
    const key = sessionKey({ machineId, id });
    return this.#staged.get(key)?.session ?? this.#board.get(key) ?? this.#store.sessions.get(machineId, id);
  }

  apply(report: Report): Accepted {
    const { machineId, sessionId, delivery, trusted, draft, receipt } = report;
    const previous = this.session(machineId, sessionId);
    const untouched = {
      session: previous ?? null,
      stateChanged: false,
      correlation: 'session_id',
      repeated: false,
    } as const;
    if (receipt && !this.#store.progress.claim(receipt)) return { ...untouched, repeated: true };
    const observation = inOrder(vetted(report, previous), previous);
    if (!previous && observation.passive) return untouched;
    if (report.succeeds) this.#endPredecessor(report);

    const before = previous ?? newSession(machineId, sessionId, observation.at, observation.source);
    const reduced = this.#countUsage(reduce(before, observation, this.#rules), report);
    const logged = draft && this.#logOnce(before, entryOf(draft, report, reduced, observation), draft);
    // The same hook by a second road has nothing to add, and would look like a second request.
    const next = withRoad(logged === 'hook' && observation.source === 'hook' ? before : reduced, draft);

    const historic = delivery === 'import' && (!previous || previous.status.state === 'ended');
    const [session, correlation] = historic ? [asHistory(next), 'session_id' as const] : this.#seat(next, previous);
    const entries = typeof logged === 'object' ? [logged] : [];
    const reply = concludedReply(before, observation);
    if (reply) entries.unshift(this.#logStop(reply, report, reduced));
    const stateChange = historic ? undefined : stateChangeDraft(previous, session);
    if (stateChange) {
      const at = Math.max(observation.at, previous?.status.since ?? 0);
      entries.push(
        this.#store.log.append(entryOf(stateChange, report, reduced, { at, source: session.status.source })),
      );
    }
    this.#stage(session, previous, { delivery, trusted, entries, report });
    return { session, stateChanged: stateChange !== undefined, correlation, repeated: false };
  }

  /** Logs an entry that changes no state. */
  log(fields: NewEntry, delivery: Delivery = 'live'): Entry {
    const entry = this.#store.log.append({ ...fields, delivery });
    const session = (fields.sessionId === null ? null : this.session(fields.machineId, fields.sessionId)) ?? null;
    this.changes.push({
      delivery,
      trusted: fields.trusted,
      session,
      previous: session,
      entries: [entry],
      report: null,
    });
    return entry;
  }

  /**
   * Takes over a session as another machine's Headspace has worked it out, with `agentId` already a card of ours.
   * With `takesCard` it becomes the newest session on that card, or on a new one if it has none.
   */
  mirror(told: Session, takesCard: boolean, marks: Pick<Change, 'delivery' | 'trusted'>): Session {
    const key = sessionKey(told);
    const previous = this.session(told.machineId, told.id);
    const seenAt = Math.max(told.notes.seenAt ?? 0, previous?.notes.seenAt ?? 0) || undefined;
    const session = { ...told, notes: { ...told.notes, seenAt } };
    if (takesCard && (told.agentId === null || this.#holderOf(told.agentId) !== key)) {
      session.agentId = this.#store.sessions.seat(session, told.agentId);
      this.#seated.set(session.agentId, key);
    }
    this.#stage(session, previous, { ...marks, entries: [], report: null });
    return session;
  }

  /** Deletes sessions that ended long ago, and gives how many. */
  forgetEnded(before: number, limit: number): number {
    const ended = this.#store.sessions.endedBefore(before, limit);
    this.#expired.push(...ended);
    return ended.length;
  }

  /** A session that comes back in the batch that would have deleted it is kept. */
  get forgotten(): Session[] {
    return this.#expired.filter((session) => !this.#staged.has(sessionKey(session)));
  }

  save(): void {
    for (const session of this.forgotten) this.#store.sessions.delete(session);
    for (const { session, stored } of this.#staged.values()) this.#store.sessions.save(session, stored);
  }

  /** Shows the batch on the board, once it is committed. */
  show(): void {
    for (const session of this.forgotten) this.#board.remove(session);
    for (const [key, { session }] of this.#staged) {
      const { agentId } = session;
      if (agentId !== null && this.#holderOf(agentId) === key) this.#board.put(agentId, session);
    }
  }

  #stage(session: Session, previous: Session | undefined, change: Omit<Change, 'session' | 'previous'>): void {
    const key = sessionKey(session);
    const staged = this.#staged.get(key);
    this.#staged.set(key, { session, stored: staged ? staged.stored : previous });
    this.changes.push({ session, previous: previous ?? null, ...change });
  }

  /** The new entry; or, if the event has come by another road already, the source that told it first. */
  #logOnce(session: Session, fields: NewEntry, draft: Draft): Entry | Entry['source'] {
    const { road } = draft;
    const twin = twinOf(draft);
    const mayHaveTwin = road && twin && session.roads.some((other) => other !== road);
    return (mayHaveTwin && this.#store.log.joinTwin(fields, road, twin)) || this.#store.log.append(fields, road, twin);
  }

  #logStop({ at, message }: TentativeReply, report: Report, session: Session): Entry {
    const data = {
      hook_event_name: 'Stop',
      session_id: session.id,
      source: 'transcript',
      last_assistant_message: message,
    };
    return this.#store.log.append(
      entryOf(draftOf('Stop', data, 'transcript'), report, session, { at, source: 'transcript' }),
    );
  }

  #countUsage(session: Session, { replies = [], cost, observation }: Report): Session {
    if (replies.length === 0 && !cost) return session;
    const { usage } = this.#store;
    usage.addReplies(session, replies);
    if (cost) usage.settleCost(session, cost);
    const facts = [{ kind: 'usage-totalled', usage: usage.totalOf(session) } as const];
    return reduce(session, { at: observation.at, source: observation.source, passive: true, facts }, this.#rules);
  }

  #endPredecessor({ machineId, sessionId, delivery, trusted, observation }: Report): void {
    const { at, attributes } = observation;
    for (const other of this.#cards().values()) {
      const left =
        other.machineId === machineId &&
        other.id !== sessionId &&
        isSameProcess(other.attributes.process, attributes?.process);
      if (!left || other.status.state === 'ended') continue;
      const ending: Observation = {
        at,
        source: 'process',
        passive: true,
        facts: [{ kind: 'ended', reason: 'replaced' }],
      };
      this.apply({ machineId, sessionId: other.id, delivery, trusted, observation: ending });
    }
  }

  #seat(session: Session, previous: Session | undefined): [Session, CorrelationMethod] {
    const key = sessionKey(session);
    const isSeated = session.agentId !== null && this.#holderOf(session.agentId) === key;
    if (isSeated || (previous && session.status.state === 'ended')) return [session, 'session_id'];
    const correlation = correlate(session, this.#cards());
    const agentId = this.#store.sessions.seat(session, correlation.method === 'created' ? null : correlation.agentId);
    this.#seated.set(agentId, key);
    return [{ ...session, agentId }, correlation.method];
  }

  #holderOf(agentId: number): string | undefined {
    const holder = this.#board.card(agentId);
    return this.#seated.get(agentId) ?? (holder && sessionKey(holder));
  }

  #cards(): Map<number, Session> {
    const cards = new Map(this.#board.entries());
    for (const [key, { session }] of this.#staged) {
      if (session.agentId !== null && this.#holderOf(session.agentId) === key) cards.set(session.agentId, session);
    }
    return cards;
  }
}

// Spelled out, because V8 takes a hundred times as long over a literal that begins with a spread and adds fields.
function entryOf(
  { type, summary, data }: Draft,
  { machineId, sessionId, trusted, delivery }: Report,
  session: Session,
  { at, source }: Pick<Observation, 'at' | 'source'>,
): NewEntry {
  return { at, machineId, sessionId, project: projectOf(session), source, trusted, delivery, type, summary, data };
}

const withRoad = (session: Session, draft: Draft | undefined): Session =>
  draft?.road && !session.roads.includes(draft.road) ? { ...session, roads: [...session.roads, draft.road] } : session;

/** A reload runs Claude Code in its session's directory, which an event that anyone could have posted must not change. */
function vetted(report: Report, session: Session | undefined): Report {
  if (report.trusted || !session?.attributes.process || session.root === null) return report;
  const { observation } = report;
  return { ...report, observation: { ...observation, attributes: { ...observation.attributes, cwd: undefined } } };
}

/**
 * Clocks and file times are coarser than hooks are quick. Within a millisecond, the order of arrival decides.
 * For the SDK alone it always does: it posts one event at a time, and a slow request makes a remote one look newer.
 */
function inOrder({ observation, draft }: Report, session: Session | undefined): Observation {
  const lead = (session?.lastHookAt ?? 0) - observation.at;
  const isSerial = draft?.road === 'sdk' && !session?.roads.includes('hook');
  return observation.source === 'hook' && lead >= 0 && (lead < 1 || isSerial)
    ? { ...observation, at: observation.at + lead + 0.001 }
    : observation;
}
