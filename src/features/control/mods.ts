import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { HttpError } from '../../lib/errors.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import { factsFromMod } from './mod-facts.ts';
import type { ModMessage, Order, Outcome, SentOrder } from './mod-protocol.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'tracker' | 'machines' | 'runInBackground'>;

/** `lost` was handed over and never reported on, so it may or may not have been done. */
export type Result = Outcome | { status: 'lost'; detail?: undefined };

/** One process's mod. */
interface Link {
  sessionId: string;
  isInteractive: boolean;
  /** Ends the poll that is being held. */
  reply?: (order?: SentOrder) => void;
  /** Of the poll's end, or of the wait for the next one. */
  cancelTimer: Cancel;
}

interface Pending {
  /** Until a poll has taken it. */
  order?: Omit<SentOrder, 'expiresAt'>;
  /** Unknown for an order that an earlier server gave, until its mod is back. */
  link?: Link;
  settle(result: Result): void;
}

const HOLD_MS = 300_000;
// A frozen server would keep a process with no terminal from exiting for this long.
const HEADLESS_HOLD_MS = 30_000;
// A mod names its session at each poll, and at /clear that changes.
const UNTRACKED_HOLD_MS = 1000;
// A mod discards an order that is older than the first, so one that is given up on after the second cannot run later.
const ORDER_LIFE_MS = 6000;
const RETURN_MS = 8000;
// Half of the connections that the socket takes. The hooks need the rest.
const MOST_MODS = 512;

const UNREACHED: Result = { status: 'refused', detail: "The session's mod has gone." };

/** The mods that are connected to this server, and the orders that are on their way. */
export class Mods {
  readonly #deps: Deps;
  readonly #links = new Map<string, Link>();
  readonly #pending = new Map<string, Pending>();
  #cancelStart: Cancel = () => {};
  #isStopped = false;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** The mods of an earlier server get a moment to come back. */
  start(): void {
    this.#cancelStart = this.#deps.clock.after(RETURN_MS, () => {
      this.#settleAll((pending) => pending.link === undefined);
      for (const { id } of this.#deps.tracker.states()) this.#noteIfGone(id);
    });
  }

  /** What is under way stays unsettled, for the next server to ask about. */
  stop(): void {
    this.#isStopped = true;
    this.#cancelStart();
    for (const link of this.#links.values()) link.cancelTimer();
  }

  has(session: SessionState): boolean {
    return this.#linkOf(session) !== undefined;
  }

  /** An order is handed over once at most. */
  give(session: SessionState, order: Order): Promise<Result> {
    const link = this.#linkOf(session);
    if (!link) return Promise.resolve(UNREACHED);
    return new Promise((settle) => {
      this.#pending.set(order.id, { order: { ...order, session_id: session.id }, link, settle });
      this.#handOver(link);
    });
  }

  /** For an order that an earlier server gave. */
  resultOf(id: string): Promise<Result> {
    return new Promise((settle) => this.#pending.set(id, { settle }));
  }

  /** Resolves to the next order, if one comes in time. `onHangUp` takes what to do if the mod's process goes. */
  poll(message: ModMessage, onHangUp: (listener: () => void) => void): Promise<SentOrder | undefined> {
    const link = this.#hear(message);
    link.reply?.();
    // A mod polls only after it has noted the order that its last poll brought.
    this.#settleAll(({ link: its, order }, id) => its === link && !order && !Object.hasOwn(message.outcomes, id));
    return new Promise((resolve) => {
      const reply = (order?: SentOrder): void => {
        link.reply = undefined;
        this.#awaitReturn(message.instance, link);
        resolve(order);
      };
      link.reply = reply;
      link.cancelTimer();
      link.cancelTimer = this.#deps.clock.after(this.#holdFor(link), reply);
      onHangUp(() => link.reply === reply && this.#drop(message.instance, link));
      this.#handOver(link);
      if (!message.waits) link.reply?.();
    });
  }

  report(message: ModMessage): void {
    const link = this.#hear(message);
    if (message.releases) link.reply?.();
  }

  /** The process of a session that has ended may run another by now. */
  release({ id }: SessionState): void {
    for (const link of this.#links.values()) if (link.sessionId === id) link.reply?.();
  }

  #hear(message: ModMessage): Link {
    const { config, tracker, runInBackground } = this.#deps;
    const { instance, session_id: sessionId, isInteractive, outcomes } = message;
    if (!config.hooks.mod) throw new HttpError(409, 'The mod is turned off (hooks.mod).');
    if (this.#isStopped) throw new HttpError(503, 'Headspace is stopping.');
    const known = this.#links.get(instance);
    if (!known && this.#links.size >= MOST_MODS)
      throw new HttpError(429, `${MOST_MODS} mods are connected, which is the limit.`);
    const link: Link = known ?? { sessionId, isInteractive, cancelTimer: () => {} };
    const formerId = link.sessionId;
    this.#links.set(instance, Object.assign(link, { sessionId }));
    if (!known) this.#awaitReturn(instance, link);
    if (formerId !== sessionId) this.#noteIfGone(formerId);

    for (const [id, outcome] of Object.entries(outcomes)) {
      const pending = this.#pending.get(id);
      if (pending) pending.link = link;
      if (outcome) this.#settle(id, outcome);
    }
    const session = this.#sessionNamed(sessionId);
    // Of two processes that run one session, only the one that takes its orders speaks for it.
    const facts = session && isLive(session) && this.#linkOf(session) === link ? factsFromMod(message, session) : [];
    if (session && facts.length > 0) runInBackground(tracker.applyFacts(session, ...facts));
    return link;
  }

  #holdFor({ sessionId, isInteractive }: Link): number {
    if (!isLive(this.#sessionNamed(sessionId))) return UNTRACKED_HOLD_MS;
    return isInteractive ? HOLD_MS : HEADLESS_HOLD_MS;
  }

  #handOver(link: Link): void {
    const pending = [...this.#pending.values()].find((one) => one.link === link && one.order);
    if (!pending?.order || !link.reply) return;
    link.reply({ ...pending.order, expiresAt: this.#deps.clock.now() + ORDER_LIFE_MS });
    pending.order = undefined;
  }

  #awaitReturn(instance: string, link: Link): void {
    link.cancelTimer();
    if (!this.#isStopped) link.cancelTimer = this.#deps.clock.after(RETURN_MS, () => this.#drop(instance, link));
  }

  #drop(instance: string, link: Link): void {
    link.reply?.();
    link.cancelTimer();
    if (this.#isStopped) return;
    this.#links.delete(instance);
    this.#settleAll((pending) => pending.link === link);
    this.#noteIfGone(link.sessionId);
  }

  #settleAll(isGivenUp: (pending: Pending, id: string) => boolean): void {
    for (const [id, pending] of this.#pending)
      if (isGivenUp(pending, id)) this.#settle(id, pending.order ? UNREACHED : { status: 'lost' });
  }

  #settle(id: string, result: Result): void {
    this.#pending.get(id)?.settle(result);
    this.#pending.delete(id);
  }

  #noteIfGone(sessionId: string): void {
    const session = this.#sessionNamed(sessionId);
    if (session?.notes.hasMod && !this.has(session))
      this.#deps.runInBackground(this.#deps.tracker.applyFacts(session, { kind: 'noted', notes: { hasMod: false } }));
  }

  #sessionNamed(id: string): SessionState | undefined {
    return this.#deps.tracker.state({ machineId: this.#deps.machines.localId, id });
  }

  /** `claude -p --resume` can run beside the session's terminal, which is the one that the user means. */
  #linkOf({ id, machineId }: SessionState): Link | undefined {
    if (machineId !== this.#deps.machines.localId) return undefined;
    const links = [...this.#links.values()].filter(({ sessionId }) => sessionId === id);
    return links.findLast(({ isInteractive }) => isInteractive) ?? links.at(-1);
  }
}
