import type { Services } from '../../adapters/adapters.ts';
import { digest } from '../../lib/digest.ts';
import { type LoggedEvent, requestIn } from '../../state/event.ts';
import type { Target } from '../../state/notice.ts';
import { isPresumed } from '../../state/requests.ts';
import { type Session, sessionKey } from '../../state/session.ts';
import { isOwn } from '../../state/working-state.ts';
import type { RuleJob } from '../../store/rule-jobs.ts';
import type { Change } from '../../tracker/change.ts';
import { noticeOf } from './notice.ts';
import { keyOf } from './target.ts';
import { Trigger, WHILE_WAITING } from './trigger.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines' | 'present'>;

const JOBS_KEPT = 1000;
// On a busy machine the registry can tell of a wait before the hook that says what is asked.
const HOOK_LAG_MS = 2000;
const SESSIONS_REMEMBERED = 5000;

/** Decides what one rule has to send, and withdraws what is no longer true. */
export class RuleQueue {
  readonly target: Target;
  readonly key: string;
  readonly #deps: Deps;
  readonly #trigger: Trigger;
  /** By session, the last turn whose end was told. A Stop hook of the user's own makes a session go idle twice. */
  readonly #toldTurns = new Map<string, unknown>();

  constructor(deps: Deps, target: Target) {
    this.target = target;
    this.key = keyOf(target);
    this.#deps = deps;
    this.#trigger = new Trigger(target.when, deps);
  }

  /** Runs in the change's transaction, so a job is committed with its event. Gives whether it added one. */
  take({ session, previous, entries, delivery, trusted }: Change): boolean {
    const mayRun = delivery !== 'import' && (trusted || this.target.kind !== 'command');
    const isLive = delivery === 'live';
    // What happened while we were not listening is old news, except for a wait that is still open.
    const moments = entries.filter(
      (entry) => mayRun && this.#trigger.matches(entry, session) && (isLive || this.#isOpen(entry, session)),
    );
    for (const entry of moments) this.#addMoment(entry, session);
    const fires = session !== null && session !== previous && this.#follow(session, previous, mayRun, isLive);
    return fires || moments.length > 0;
  }

  /** Fires for a wait that began while no server ran, unless the rule has fired for it. */
  takeOpenWait(session: Session): void {
    const { ruleJobs, events } = this.#deps.store;
    const entry = this.target.when.event && events.lastRequest(session);
    if (!entry) this.#follow(session, session, true, false);
    else if (
      (entry.trusted || this.target.kind !== 'command') &&
      this.#trigger.matches(entry, session) &&
      this.#isOpen(entry, session)
    ) {
      if (ruleJobs.noteWait(this.key, session, `event:${entry.id}`)) this.#addMoment(entry, session);
    }
  }

  #addMoment(entry: LoggedEvent, session: Session | null): void {
    const episode = requestIn(entry) ? WHILE_WAITING : null;
    if (session && entry.kind === 'request') this.#deps.store.ruleJobs.noteWait(this.key, session, `event:${entry.id}`);
    this.#add(entry, { episode, eventId: entry.id, notice: this.#notice(session, entry) });
  }

  /** Keeps the jobs of a lasting trigger in step with a session, and gives whether it added one. */
  #follow(session: Session, previous: Session | null, mayRun: boolean, isLive: boolean): boolean {
    const { store, clock } = this.#deps;
    const [before, episode] = [this.#trigger.episodeOf(previous), this.#trigger.episodeOf(session)];
    if (before && episode !== before) {
      store.ruleJobs.withdraw(this.key, session);
      store.ruleJobs.forgetWait(this.key, session);
    }
    if (!episode || episode === WHILE_WAITING || !mayRun) return false;
    const { since } = session.status;
    const request = this.#trigger.isAboutWaitOf(session) && this.#trigger.request(this.#deps.present.view(session));
    const wait = request ? `${episode}:${request.id}` : this.#trigger.isAboutNeedOf(session) && episode;
    const isUnknownWait = wait && store.ruleJobs.noteWait(this.key, session, wait);
    if (isLive ? episode === before : !isUnknownWait) return false;

    // A wait that we hear of late takes the place of any that came before it.
    if (!isLive) store.ruleJobs.withdraw(this.key, session);
    const awaitsHook = request && isPresumed(request.id) && isOwn(session) && session.lastHookAt > 0;
    const delayMs = Math.max((this.target.when.after ?? 0) * 1000, awaitsHook ? HOOK_LAG_MS : 0);
    const dueAt = (isLive ? clock.now() : since) + delayMs;
    const owner = { machineId: session.machineId, sessionId: session.id };
    this.#add(owner, dueAt > clock.now() ? { episode, dueAt } : this.#fired(session, episode));
    return true;
  }

  #isOpen(entry: LoggedEvent, session: Session | null): boolean {
    return session !== null && this.#deps.present.view(session).requests.some(({ id }) => id === requestIn(entry)?.id);
  }

  /** Fires for each session that has now been in its state for the rule's `after`, and gives when to look again. */
  fireDue(): number | undefined {
    const { store, clock } = this.#deps;
    const offline = this.#offlineMachines();
    for (const job of store.ruleJobs.due(this.key, offline, clock.now())) {
      const session = this.#sessionOf(job);
      if (session && job.episode && this.#lasts(job))
        store.ruleJobs.update({ ...job, ...this.#fired(session, job.episode) });
      else store.ruleJobs.remove(job);
    }
    return store.ruleJobs.nextDueAt(this.key, offline);
  }

  next(): RuleJob | undefined {
    return this.#deps.store.ruleJobs.next(this.key, this.#offlineMachines());
  }

  /** Gives how many of the oldest jobs had to go. */
  trim(): number {
    return this.#deps.store.ruleJobs.trim(this.key, JOBS_KEPT);
  }

  /** The last check before an attempt. A wait may have been answered while the server was down. */
  isStillDue(job: RuleJob): boolean {
    const session = { machineId: job.machineId, id: job.sessionId };
    if (job.notice?.turn && job.notice.turn === this.#toldTurns.get(sessionKey(session))) return false;
    // A timeout or a poll is trusted, but may only be completing what a tokenless event began.
    if (this.target.kind === 'command' && job.eventId === null && !this.#deps.store.ruleJobs.lastWordIsTrusted(session))
      return false;
    return job.episode === null || this.#lasts(job);
  }

  noteSent(job: RuleJob): void {
    this.#deps.store.ruleJobs.remove(job);
    if (this.#toldTurns.size >= SESSIONS_REMEMBERED) this.#toldTurns.clear();
    if (job.notice?.turn)
      this.#toldTurns.set(sessionKey({ machineId: job.machineId, id: job.sessionId }), job.notice.turn);
  }

  /** Whether their sessions still wait is not known until they are back. A machine that only posts hooks is silent while it waits. */
  #offlineMachines(): string[] {
    return this.#deps.machines.all().flatMap(({ id, kind, online }) => (online || kind !== 'relay' ? [] : id));
  }

  #lasts(job: RuleJob): boolean {
    return this.#trigger.episodeOf(this.#sessionOf(job)) === job.episode;
  }

  /** What has happened stays worth telling, but a wait does only while it is open. */
  #fired(session: Session, episode: string): Pick<RuleJob, 'episode' | 'notice'> {
    const isWait = this.#trigger.isAboutWaitOf(session) || this.#trigger.isAboutNeedOf(session);
    return { episode: isWait ? episode : null, notice: { ...this.#notice(session), turn: this.#endedTurn(session) } };
  }

  /** Names the turn, if it is its end that the rule fires for. A relay's card can be ahead of its events, so both count. */
  #endedTurn(session: Session): string | undefined {
    const { finished, error } = this.target.when;
    const isIdleNeed = this.#trigger.isAboutNeedOf(session) && session.status.state === 'idle';
    const { needs_you, closing_question, last_turn } = this.#deps.present.view(session);
    if (!finished && !error && (!isIdleNeed || needs_you === 'request')) return undefined;
    const eventId = this.#deps.store.ruleJobs.lastTurnEvent(session);
    return eventId === undefined
      ? undefined
      : digest([eventId, (isIdleNeed && closing_question) || last_turn?.message]);
  }

  #add({ machineId, sessionId }: Pick<LoggedEvent, 'machineId' | 'sessionId'>, fields: Partial<RuleJob>): void {
    const { store, clock } = this.#deps;
    const job = { rule: this.key, machineId, sessionId: sessionId ?? '', dueAt: clock.now() };
    store.ruleJobs.add({ ...job, episode: null, eventId: null, notice: null, ...fields });
  }

  #notice(session: Session | null, entry?: LoggedEvent): RuleJob['notice'] {
    return noticeOf(this.#deps, this.target.name, this.#trigger, session, entry);
  }

  #sessionOf({ machineId, sessionId }: RuleJob): Session | undefined {
    return this.#deps.tracker.session(machineId, sessionId);
  }
}
