import type { Repository } from '../lib/repository.ts';
import { lastOutcome } from '../state/activity.ts';
import { isStarting } from '../state/board.ts';
import { type CorrelationMethod, correlate, standsInFor } from '../state/correlation.ts';
import type { Channel, LoggedEvent, LogLine, NewEvent, SessionEvent } from '../state/event.ts';
import { type Fact, factIn } from '../state/facts.ts';
import { isSameProcess } from '../state/lifecycle.ts';
import { inRepository } from '../state/project.ts';
import { asHistory, concludedReply, type ReducerOptions, reduce } from '../state/reducer.ts';
import { eventWithinBudget, viewWithinBudget } from '../state/request-budget.ts';
import { isLive, isRelayed, type RelayedSession, type Session } from '../state/session.ts';
import { relayedSession } from '../state/view.ts';
import type { SessionView } from '../state/view-schema.ts';
import { isOwn, newSession, type SessionState, type TentativeReply } from '../state/working-state.ts';
import type { Store } from '../store/store.ts';
import type { Board } from './board.ts';
import type { Change, OwnChange } from './change.ts';
import { countUsage, countWithoutSession } from './count-usage.ts';
import { ownEvent, stateChangeLine } from './own-events.ts';
import { isRepeat, loggable, onPresentClock, prepared } from './prepare.ts';
import { isReplayable } from './replay.ts';
import { Staging } from './staging.ts';

export interface BatchOptions extends ReducerOptions {
  now(): number;
  /** The git repository that one of a session's directories is in. */
  repositoryOf(session: Pick<Session, 'cli' | 'machineId'>, directory: string): Repository | null;
}

/** The work of one transaction. It changes nothing in memory, so a failed commit leaves no trace. */
export class Batch {
  readonly changes: Change[] = [];
  readonly staging: Staging;
  readonly #store: Store;
  readonly #options: BatchOptions;

  constructor(store: Store, board: Board, options: BatchOptions) {
    this.#store = store;
    this.#options = options;
    this.staging = new Staging(store, board);
  }

  session(machineId: string, id: string): Session | undefined {
    return this.staging.get(machineId, id);
  }

  /** Applies a stretch of one transcript. A dead session goes through it as if it ran, and is settled once, at the end. */
  applyLines(events: SessionEvent[]): void {
    const [first] = events;
    if (!first) return;
    const before = this.session(first.machineId, first.sessionId);
    const isHistory = !isLive(before) && events.every(({ delivery }) => delivery === 'import');
    // It goes on where the last stretch stopped, with its calls still open.
    if (isHistory && before && isOwn(before) && before.end?.isLastLine) {
      const session: SessionState = { ...before, end: null };
      this.staging.put(session, before, true);
    }
    const firstChange = this.changes.length;
    for (const event of events) this.apply(event, isHistory);
    const reached = isHistory ? this.session(first.machineId, first.sessionId) : undefined;
    if (!reached || reached === before || !this.staging.has(reached) || !isOwn(reached)) return;
    const session = asHistory(reached);
    this.staging.put(session, before, true);
    // Nobody is told of it as running.
    for (const [index, change] of this.changes.slice(firstChange).entries())
      Object.assign(change, { session, previous: index === 0 ? change.previous : session });
  }

  /** With `settlesLater` the event is history, and the caller ends the session. */
  apply(reported: SessionEvent, settlesLater = false): OwnChange {
    const given = eventWithinBudget(reported, () => this.staging.all());
    const { machineId, sessionId: id, cli, delivery, trusted, line, receipt } = given;
    const found = this.session(machineId, id);
    const previous = found && isOwn(found) ? found : undefined;
    const change: OwnChange = {
      delivery,
      trusted,
      session: previous ?? null,
      previous: previous ?? null,
      entries: [],
      event: given,
    };
    if ((receipt && !this.#store.progress.claim(receipt)) || isRepeat(given, previous))
      return { ...change, repeated: true };
    if (given.unknown && line) return { ...change, entries: [this.log(loggable(given, line, previous))] };
    if (!previous && given.passive) {
      countWithoutSession(this.#store.usage, given, this.#options);
      return change;
    }
    if (given.replacesPreviousSession) this.#endPredecessor(given);

    const before = previous
      ? onPresentClock(previous, this.#options.now())
      : newSession({ machineId, id, cli }, given.at, given.source);
    const event = prepared(given, before);
    const moved = this.#placed(reduce(before, event, this.#options), before, event);
    const reduced = countUsage(this.#store.usage, moved, event, this.#options);
    const logged = line && this.#logOnce(before, loggable(event, line, reduced), line);
    // The same hook by a second channel has nothing to add, and would look like a second request.
    const next = withChannel(logged === 'hook' && event.source === 'hook' ? before : reduced, line?.channel);
    const historic = settlesLater || (delivery === 'import' && !isLive(previous));
    const [placed, correlation] = historic
      ? [settlesLater ? next : asHistory(next), undefined]
      : this.#assignCard(next, previous, event);
    let session = placed;

    const { entries } = change;
    if (typeof logged === 'object') entries.push(logged);
    const reply = concludedReply(before, event);
    if (reply) entries.unshift(this.#logTurnEnd(reply, event, reduced));
    const stateChange = !historic && stateChangeLine(previous, session, () => lastOutcome(session)?.kind);
    if (stateChange) {
      const marks = { kind: 'state-change', source: session.status.source, trusted, delivery } as const;
      session = { ...session, changedAt: Math.max(event.at, before.status.since, before.changedAt) };
      entries.push(this.#store.log.append(ownEvent(stateChange, session, session.changedAt, marks)));
    }
    Object.assign(change, { session, event, correlation });
    this.#stage(
      session,
      change,
      !(before === previous && typeof logged === 'object' && isReplayable(logged, before, session)),
    );
    return change;
  }

  /** Logs an event that changes no state. */
  log(event: NewEvent): LoggedEvent {
    const { machineId, sessionId, delivery, trusted } = event;
    const entry = this.#store.log.append(event);
    const session = (sessionId === null ? null : this.session(machineId, sessionId)) ?? null;
    this.changes.push({ delivery, trusted, session, previous: session, entries: [entry], event: null });
    return entry;
  }

  /**
   * Takes over a session as another machine's Headspace has worked it out, with `agent_id` already a card of ours.
   * With `takesCard` it becomes the newest session on that card, or on a new one if it has none.
   */
  mirror(sent: SessionView, takesCard: boolean, marks: Pick<Change, 'delivery' | 'trusted'>): RelayedSession {
    const previous = this.session(sent.machine_id, sent.session_id);
    const view = viewWithinBudget(sent, () => this.staging.all().filter((other) => other !== previous));
    const seen_at = Math.max(view.display.seen_at, previous && isRelayed(previous) ? previous.view.display.seen_at : 0);
    const session = relayedSession({ ...view, display: { ...view.display, seen_at } });
    if (takesCard && !this.staging.cards.holds(session))
      session.cardId = session.view.agent_id = this.staging.cards.give(session, session.cardId);
    this.#stage(session, { ...marks, session, previous: previous ?? null, entries: [], event: null }, true);
    return session;
  }

  /** Deletes sessions that ended long ago, and gives how many. */
  forgetEnded(before: number, limit: number): number {
    const ended = this.#store.sessions.endedBefore(before, limit);
    this.staging.forget(ended);
    return ended.length;
  }

  #stage(session: Session, change: Change, mustSave: boolean): void {
    this.staging.put(session, change.previous ?? undefined, mustSave);
    this.changes.push(change);
  }

  /** The new entry; or, if the event has come by another channel already, the source that came first. */
  #logOnce(
    { channels }: SessionState,
    event: NewEvent,
    { channel, dedupe }: LogLine,
  ): LoggedEvent | LoggedEvent['source'] {
    const { log } = this.#store;
    const mayBeDuplicate = channel && dedupe && channels.some((other) => other !== channel);
    return (mayBeDuplicate && log.mergeDuplicate(event, channel, dedupe)) || log.append(event, channel, dedupe);
  }

  #logTurnEnd(
    { at, text, line }: TentativeReply,
    { cli, machineId, sessionId, delivery, trusted }: SessionEvent,
    session: Session,
  ): LoggedEvent {
    const facts: Fact[] = [{ kind: 'turn-ended', outcome: 'done', text }];
    const ending = { cli, machineId, sessionId, delivery, trusted, at, source: 'transcript', facts } as const;
    return this.#store.log.append(loggable(ending, line, session));
  }

  /** Its repository is looked for when it starts or moves, and after a turn for as long as it has none. */
  #placed(session: SessionState, before: SessionState, event: SessionEvent): SessionState {
    const hasMoved =
      session.notes.start !== before.notes.start ||
      session.root !== before.root ||
      session.attributes.cwd !== before.attributes.cwd;
    if (!hasMoved && (session.repository || event.line?.kind !== 'turn-ended')) return session;
    return inRepository(session, (directory) => this.#options.repositoryOf(session, directory));
  }

  #endPredecessor(event: SessionEvent): void {
    const { machineId, sessionId, attributes } = event;
    for (const other of this.#ownCards().values()) {
      const isSame = other.machineId === machineId && isSameProcess(other.attributes.process, attributes?.process);
      // A waiting hook can pass a long backlog, in which the start of an earlier session then comes late.
      const isSuccessor = event.delivery === 'backlog' && other.startedAt > event.at;
      if (isSame && other.id !== sessionId && isLive(other) && !isSuccessor) this.#replace(other, event);
    }
  }

  #replace({ cli, machineId, id }: SessionState, { delivery, trusted, at }: SessionEvent, ...more: Fact[]): void {
    const facts: Fact[] = [...more, { kind: 'ended', reason: 'replaced' }];
    this.apply({ cli, machineId, sessionId: id, delivery, trusted, at, source: 'process', passive: true, facts });
  }

  #assignCard(
    session: SessionState,
    previous: Session | undefined,
    event: SessionEvent,
  ): [SessionState, CorrelationMethod?] {
    if (this.staging.cards.holds(session)) return [session];
    // An end alone shows nothing that ran, as after `claude plugin install`. What it overtook may yet come.
    const wasOvertaken = session.cardId === null && event.source === 'hook' && !factIn(event, 'ended');
    const isWanted = isStarting(session) && factIn(event, 'noted')?.notes.start;
    if (!isLive(session) && !wasOvertaken && !isWanted && (previous || factIn(event, 'ended'))) return [session];
    const cards = this.#ownCards();
    const found = correlate(session, cards);
    const wanted = found.method === 'created' ? null : found.cardId;
    const holder = cards.get(wanted ?? 0);
    let { notes } = session;
    if (holder?.notes.start && standsInFor(holder, session)) {
      notes = { ...holder.notes, ...notes, start: { ...holder.notes.start, awaitsId: false } };
      const now = { ...event, at: Math.max(event.at, holder.lastActiveAt) };
      this.#replace(holder, now, { kind: 'noted', notes: { start: undefined, worktree: undefined } });
    }
    return [{ ...session, notes, cardId: this.staging.cards.give(session, wanted) }, found.method];
  }

  #ownCards(): Map<number, SessionState> {
    return this.staging.cards.ownCards(this.staging.changed());
  }
}

const withChannel = (session: SessionState, channel: Channel | undefined): SessionState =>
  channel && !session.channels.includes(channel) ? { ...session, channels: [...session.channels, channel] } : session;
