// What one connection to the daemon tells of its threads, as events.

import { type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { sanitize } from '../../../lib/sanitize.ts';
import { labelOf } from '../../../lib/text.ts';
import { deliveryAt, type Translation } from '../../../state/event.ts';
import type { Fact } from '../../../state/facts.ts';
import { isLive } from '../../../state/session.ts';
import type { RegistryReading, SessionState } from '../../../state/working-state.ts';
import type { WatchHost } from '../../adapter.ts';
import { CODEX } from '../paths.ts';
import { callInItem, callOf } from '../tools.ts';
import { type Connection, type Incoming, Refusal } from './connection.ts';
import { requestFrom } from './requests.ts';
import { isActive, statusFrom, statusOfAll, type Thread, threadFrom } from './thread.ts';

export interface OpenRequest {
  rpcId: unknown;
  thread: Thread;
  isAnswerable: boolean;
}

export class Threads {
  readonly requests = new Map<string, OpenRequest>();
  readonly #host: WatchHost;
  readonly #connection: Connection;
  readonly #byId = new Map<string, Thread>();
  /** By session, what was last reported. */
  readonly #readings = new Map<string, Pick<RegistryReading, 'status' | 'at'>>();

  constructor(host: WatchHost, connection: Connection) {
    this.#host = host;
    this.#connection = connection;
  }

  get(id: string): Thread | undefined {
    return this.#byId.get(id);
  }

  sessionIds(): string[] {
    return [...this.#readings.keys()];
  }

  /** Takes in a thread that was loaded before we connected, or that we have missed the start of. */
  async load(threadId: string): Promise<Thread | undefined> {
    const read = await this.#connection.call('thread/read', { threadId }).catch(unlessRefused);
    return read && this.#add(threadFrom(read.thread, this.#host.clock.now()));
  }

  async take(message: Incoming, at: number): Promise<void> {
    const { id, method, params } = message;
    if (method === 'thread/started') return void (await this.#add({ ...threadFrom(params.thread, at), since: at }));
    const threadId = textOf(params.threadId);
    const isNews = method === 'thread/status/changed' && statusFrom(params.status) !== 'closed';
    const thread = threadId && (this.#byId.get(threadId) ?? (isNews ? await this.load(threadId) : undefined));
    if (!thread) return;
    if (method === 'thread/status/changed') return this.#change(thread, statusFrom(params.status), at);
    if (thread.isHelper) return;
    const item = objectOf(params.item);
    if (id !== undefined) this.#open(thread, message, at);
    else if (method === 'serverRequest/resolved') this.#close(thread, params.requestId, at);
    else if (method === 'item/started') this.#begin(thread, item, at);
    else if (method === 'item/completed') thread.running.delete(String(item.id));
    else if (method === 'thread/name/updated' && thread.id === thread.sessionId)
      this.#report(thread, at, { facts: [], passive: true, attributes: { name: labelOf(params.threadName) } });
  }

  /** Codex refuses a subscription until a session's first prompt is on disk. */
  async retrySubscriptions(): Promise<void> {
    for (const thread of this.#byId.values()) if (isActive(thread) && !thread.isSubscribed) await this.#follow(thread);
  }

  /** Says again what holds, for the reducer believes a status only once it has lasted. */
  repeat(sessionId: string): void {
    const [main, known] = [this.#byId.get(sessionId), this.#readings.get(sessionId)];
    if (main && known) this.#report(main, known.at, { facts: [this.#factOf(known)], passive: true });
  }

  async #add(thread: Thread): Promise<Thread | undefined> {
    if (thread.status === 'closed' || this.#byId.has(thread.id)) return this.#byId.get(thread.id);
    this.#byId.set(thread.id, thread);
    if (thread.isHelper) return thread;
    if (thread.id === thread.sessionId) this.#introduce(thread);
    else this.#reportStatus(thread.sessionId, thread.since);
    await this.#follow(thread);
    return thread;
  }

  #introduce(thread: Thread): void {
    const known = this.#session(thread);
    // An end that was only presumed, as for imported history, is undone by any word of it.
    const isResumed = known !== undefined && !isLive(known) && !known.end?.presumed;
    const status = statusOfAll(this.#familyOf(thread.id));
    // A thread's own time is that of its turn's start. The lines since then must not seem to end a wait that followed them.
    const isNewWait = (status === 'permission' || status === 'input') && known?.status.state !== 'waiting';
    const at = isResumed || isNewWait ? this.#host.clock.now() : Math.max(thread.since, known?.registry?.at ?? 0);
    const reading = { status, at };
    this.#readings.set(thread.id, reading);
    const started: Fact[] = isResumed ? [{ kind: 'started', resumed: true }] : [];
    const facts = [...started, this.#factOf(reading)];
    this.#report(thread, at, { facts, attributes: thread.attributes, began: thread.createdAt });
  }

  async #change(thread: Thread, status: Thread['status'], at: number): Promise<void> {
    Object.assign(thread, { status, since: at });
    if (status === 'closed') this.#byId.delete(thread.id);
    if (thread.isHelper) return;
    if (!isActive(thread))
      for (const open of this.requests.values()) if (open.thread === thread) this.#close(thread, open.rpcId, at);
    if (status === 'closed' && thread.id === thread.sessionId) {
      this.#readings.delete(thread.id);
      const facts: Fact[] = [
        { kind: 'registry-read', reading: null },
        { kind: 'ended', reason: 'closed' },
      ];
      return this.#report(thread, at, { facts, passive: true });
    }
    this.#reportStatus(thread.sessionId, at);
    await this.#follow(thread);
  }

  /** A subscriber keeps a thread loaded, so we are one only during a turn, when it stays loaded anyway. */
  async #follow(thread: Thread): Promise<void> {
    const threadId = thread.id;
    if (thread.isHelper || thread.status === 'closed' || (isActive(thread) && thread.isSubscribed)) return;
    if (!isActive(thread)) {
      // The daemon subscribes every client to a subagent.
      const mayBeSubscribed = thread.isSubscribed || threadId !== thread.sessionId;
      thread.isSubscribed = false;
      if (mayBeSubscribed) await this.#connection.call('thread/unsubscribe', { threadId }).catch(unlessRefused);
      return;
    }
    const initialTurnsPage = { limit: 1, itemsView: 'full', sortDirection: 'desc' };
    const resumed = await this.#connection
      .call('thread/resume', { threadId, excludeTurns: true, initialTurnsPage })
      .catch((error) => this.#refusedSubscription(thread, error));
    thread.isSubscribed = resumed !== undefined;
    thread.running.clear();
    for (const item of objectsOf(objectsOf(objectOf(resumed?.initialTurnsPage).data)[0]?.items))
      if (item.status === 'inProgress') this.#begin(thread, item, this.#host.clock.now());
  }

  #refusedSubscription(thread: Thread, error: unknown): undefined {
    if (!(error instanceof Refusal)) throw error;
    const holds = (): boolean => this.#connection.isOpen && !thread.isSubscribed && isActive(thread);
    if (thread.status !== 'busy')
      this.#host.problems.report('codex-request', `${error.message}. Answer its request in the terminal.`, { holds });
    return undefined;
  }

  /** The transcript logs it, but tells of a script's calls only when they have ended. */
  #begin(thread: Thread, item: JsonObject, at: number): void {
    const found = callInItem(item);
    if (!found) return;
    thread.running.set(found.id, item);
    const input = sanitize(found.input);
    this.#report(thread, at, { facts: [{ kind: 'call-started', call: callOf({ ...found, input }), input }] });
  }

  #open(thread: Thread, message: Incoming, at: number): void {
    const session = this.#session(thread);
    const asked = requestFrom(message, thread.running.get(String(message.params.itemId)), session?.attributes.cwd);
    if (!asked || this.requests.has(asked.id)) return;
    const { id, event, isAnswerable } = asked;
    const former = session?.requests.filter((request) => !this.requests.has(request.id)) ?? [];
    this.requests.set(id, { rpcId: message.id, thread, isAnswerable });
    if (!former.some((request) => request.id === id)) {
      // These were answered while we were not connected.
      const closed = former.map(({ id }): Fact => ({ kind: 'request-answered', id, denied: false }));
      if (closed.length > 0) this.#report(thread, at, { facts: closed, passive: true });
      this.#report(thread, at, event);
    }
    this.#report(thread, at, {
      facts: [{ kind: 'request-held', id, held: isAnswerable, hidesDialog: false }],
      passive: true,
    });
  }

  #close(thread: Thread, rpcId: unknown, at: number): void {
    for (const [id, open] of this.requests) {
      if (open.thread !== thread || open.rpcId !== rpcId) continue;
      this.requests.delete(id);
      this.#report(thread, at, { facts: [{ kind: 'request-answered', id, denied: false }] });
    }
  }

  #reportStatus(sessionId: string, at: number): void {
    const [main, status] = [this.#byId.get(sessionId), statusOfAll(this.#familyOf(sessionId))];
    if (!main || this.#readings.get(sessionId)?.status === status) return;
    const reading = { status, at: Math.max(at, this.#readings.get(sessionId)?.at ?? 0) };
    this.#readings.set(sessionId, reading);
    this.#report(main, reading.at, { facts: [this.#factOf(reading)] });
  }

  #factOf(reading: Pick<RegistryReading, 'status' | 'at'>): Fact {
    return { kind: 'registry-read', reading: { ...reading, readAt: this.#host.clock.now() } };
  }

  #familyOf(sessionId: string): Thread[] {
    return [...this.#byId.values()].filter((thread) => thread.sessionId === sessionId && !thread.isHelper);
  }

  #session({ sessionId: id }: Thread): SessionState | undefined {
    return this.#host.tracker.state({ machineId: this.#host.machines.localId, id });
  }

  #report({ id, sessionId }: Thread, at: number, translation: Translation): void {
    const { tracker, machines, clock, runInBackground } = this.#host;
    const whose = { cli: CODEX, machineId: machines.localId, sessionId, subagentId: id === sessionId ? undefined : id };
    const delivery = deliveryAt(at, clock.now());
    runInBackground(tracker.submit({ ...translation, ...whose, at, delivery, source: 'registry', trusted: true }));
  }
}

function unlessRefused(error: unknown): undefined {
  if (error instanceof Refusal) return undefined;
  throw error;
}
