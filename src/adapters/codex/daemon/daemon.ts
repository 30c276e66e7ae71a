import { HttpError, messageOf } from '../../../lib/errors.ts';
import { statOf } from '../../../lib/files.ts';
import { objectsOf } from '../../../lib/json.ts';
import { waitUntil } from '../../../lib/wait.ts';
import type { Answer } from '../../../state/action.ts';
import type { Fact } from '../../../state/facts.ts';
import type { Request } from '../../../state/working-state.ts';
import type { WatchHost } from '../../adapter.ts';
import { CODEX, type CodexPaths } from '../paths.ts';
import { Connection, meansNoDaemon } from './connection.ts';
import { replyFor } from './requests.ts';
import { isActive } from './thread.ts';
import { Threads } from './threads.ts';

interface Link {
  connection: Connection;
  threads: Threads;
}

const PROBLEM = 'codex-daemon';
const RETRY_MS = 30_000;
const RESOLVE_MS = 5000;

/** Codex's shared daemon, whenever one runs. We never start it. */
export class Daemon {
  readonly #host: WatchHost;
  readonly #paths: CodexPaths;
  #link: Link | undefined;
  /** Its messages are taken in order, though one may have to wait for a reply. */
  #inbox: Promise<void> = Promise.resolve();
  #backlog = 0;
  /** The socket that made no sense, which is left alone for a while. */
  #failed: { madeAt: number | undefined; at: number } | undefined;
  #isStopped = false;

  constructor(host: WatchHost, paths: CodexPaths) {
    this.#host = host;
    this.#paths = paths;
  }

  /** All that it has said so far has been taken in. */
  get isSettled(): boolean {
    return this.#backlog === 0;
  }

  /** When the daemon that we are connected to began. */
  get runsSince(): number | undefined {
    return this.#link && statOf(this.#paths.socket)?.mtimeMs;
  }

  has(sessionId: string): boolean {
    return this.#link?.threads.get(sessionId) !== undefined;
  }

  isActive(sessionId: string): boolean {
    const thread = this.#link?.threads.get(sessionId);
    return thread !== undefined && isActive(thread);
  }

  repeat(sessionId: string): void {
    this.#link?.threads.repeat(sessionId);
  }

  /** Connects if there is a daemon and no connection. */
  look(): Promise<void> {
    const link = this.#link;
    if (link) return this.isSettled ? this.#inTurn(link, () => link.threads.retrySubscriptions()) : Promise.resolve();
    const madeAt = statOf(this.#paths.socket)?.mtimeMs;
    const isResting =
      this.#failed?.madeAt === madeAt && Math.abs(this.#host.clock.now() - (this.#failed?.at ?? 0)) < RETRY_MS;
    return madeAt === undefined || isResting || this.#isStopped ? Promise.resolve() : this.#connect();
  }

  stop(): void {
    this.#isStopped = true;
    this.#link?.connection.close();
  }

  /** During a turn it reaches the model before its next step. */
  async say(threadId: string, text: string): Promise<void> {
    await this.#linkTo(threadId).connection.call('turn/start', { threadId, input: [{ type: 'text', text }] });
  }

  async compact(threadId: string): Promise<void> {
    await this.#linkTo(threadId).connection.call('thread/compact/start', { threadId });
  }

  async interrupt(threadId: string): Promise<void> {
    const { connection, threads } = this.#linkTo(threadId);
    const running = new Set(threads.get(threadId)?.running.keys());
    const [turn] = objectsOf((await connection.call('thread/turns/list', { threadId, limit: 1 })).data);
    if (turn?.status !== 'inProgress') throw new HttpError(409, 'This session has no turn of its own to interrupt.');
    await connection.call('turn/interrupt', { threadId, turnId: turn.id });
    // Codex would leave the turn's commands running in the background.
    const { data } = await connection.call('thread/backgroundTerminals/list', { threadId });
    for (const { itemId, processId } of objectsOf(data))
      if (running.has(String(itemId)))
        await connection.call('thread/backgroundTerminals/terminate', { threadId, processId });
  }

  async answer(request: Request, answer: Answer): Promise<void> {
    const [link, note] = [this.#link, answer.message?.trim()];
    const open = link?.threads.requests.get(request.id);
    if (!link || !open?.isAnswerable || request.doubtful)
      throw new HttpError(409, 'Headspace cannot answer this request. Answer it in the terminal.');
    const result = replyFor(request, answer);
    if (note && request.subagentId) throw new HttpError(400, 'message: Codex passes none on to a subagent');
    const isOpen = (): boolean => link.threads.requests.has(request.id);
    open.isAnswerable = false;
    try {
      // A reply has no room for words, so they join the turn first, and reach the model with the call's result.
      if (note) await this.say(open.thread.id, note);
    } catch (error) {
      open.isAnswerable = true;
      throw error;
    }
    if (!isOpen()) throw new HttpError(409, 'This answer was not used: another came first.');
    link.connection.send({ id: open.rpcId, result });
    if (!(await waitUntil(this.#host.clock, RESOLVE_MS, () => !isOpen())))
      throw new HttpError(409, 'Codex did not confirm this answer. Look at its terminal.');
  }

  #linkTo(threadId: string): Link {
    if (!this.#link || !this.has(threadId)) throw new HttpError(409, "Codex's daemon no longer has this session.");
    return this.#link;
  }

  #connect(): Promise<void> {
    const { clock, problems, runInBackground } = this.#host;
    const connection = new Connection(this.#paths.socket, (message) => {
      const at = clock.now();
      runInBackground(this.#inTurn(link, () => link.threads.take(message, at)));
    });
    const link = { connection, threads: new Threads(this.#host, connection) };
    this.#link = link;
    const greeted = connection.greet();
    runInBackground(connection.closed.then(() => this.#inbox).then(() => this.#drop(link)));
    return this.#inTurn(link, async () => {
      for (const id of await greeted) await link.threads.load(id);
      problems.clear(PROBLEM);
    });
  }

  #inTurn(link: Link, work: () => Promise<void>): Promise<void> {
    this.#backlog++;
    this.#inbox = this.#inbox
      .then(work)
      .catch((error) => this.#giveUp(link, error))
      .finally(() => this.#backlog--);
    return this.#inbox;
  }

  /** The protocol is experimental. Where it stops making sense, the transcripts are followed instead. */
  #giveUp({ connection }: Link, error: unknown): void {
    const { clock, problems } = this.#host;
    const isGone = this.#isStopped || meansNoDaemon(error) || (error instanceof HttpError && !connection.isOpen);
    connection.close();
    this.#failed = { madeAt: statOf(this.#paths.socket)?.mtimeMs, at: clock.now() };
    if (isGone) return;
    problems.report(
      PROBLEM,
      `Codex's daemon cannot be followed (${messageOf(error).replace(/\.$/, '')}). Its sessions are read from their transcripts, with low confidence, and cannot be answered here.`,
      { holds: () => statOf(this.#paths.socket)?.mtimeMs === this.#failed?.madeAt },
    );
  }

  async #drop(link: Link): Promise<void> {
    if (this.#link === link) this.#link = undefined;
    if (!this.#isStopped) await this.forgetStatuses();
  }

  /** What an earlier connection told of a session no longer holds. */
  async forgetStatuses(): Promise<void> {
    const { tracker, machines } = this.#host;
    const stale = tracker
      .states()
      .filter(
        ({ cli, machineId, id, registry }) =>
          cli === CODEX && machineId === machines.localId && registry && !this.has(id),
      );
    await Promise.all(
      stale.map((session) => {
        const released = session.requests.map(
          ({ id }): Fact => ({ kind: 'request-held', id, held: false, hidesDialog: false }),
        );
        return tracker.applyFacts(session, { kind: 'registry-read', reading: null }, ...released);
      }),
    );
  }
}
