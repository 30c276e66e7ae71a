import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import type { Cancel } from '../clock.ts';
import type { Core } from '../core.ts';
import { messageOf, Refusal } from '../errors.ts';
import type { Entry } from '../events/entry.ts';
import { type JsonObject, parseObject } from '../json.ts';
import type { Perform } from '../state/action.ts';
import type { Session } from '../state/session.ts';
import type { Change } from '../tracker/report.ts';
import { Clients } from './clients.ts';
import { feedEvent, feedSession, tmuxTarget } from './shapes.ts';

const SNAPSHOT_BYTES = 16 * 1024 * 1024;
// Clients know a session by its tmux target, so its first events wait this long for tmux to be asked.
const TARGET_WAIT_MS = 1000;

/** /ws/events: every hook event as it is committed, and the one action that a client may ask for. */
export class EventFeed {
  readonly clients: Clients;
  readonly #core: Core;
  readonly #perform: Perform;
  /** Entries that wait for a tmux target, and those behind them. */
  #queue: Entry[] = [];
  #cancelWait: Cancel | undefined;

  constructor(core: Core, perform: Perform) {
    this.#core = core;
    this.#perform = perform;
    this.clients = new Clients(core.clock, () => this.#follow());
  }

  open(socket: WebSocket, wire: Socket, mayAct: boolean): void {
    // They are in the snapshot, and must not reach the new client twice.
    this.#flush();
    this.clients.add(socket, wire);
    this.clients.send(socket, this.#snapshot());
    socket.on('message', async (data) => {
      if (socket.readyState === socket.OPEN) this.clients.send(socket, await this.#replyTo(data.toString(), mayAct));
    });
  }

  #follow(): Cancel {
    const unsubscribe = this.#core.tracker.subscribe((change) => this.#hear(change));
    return () => {
      unsubscribe();
      this.#flush();
    };
  }

  #hear({ entries, delivery }: Change): void {
    if (delivery !== 'import') this.#queue.push(...entries);
    for (let [head] = this.#queue; head; [head] = this.#queue) {
      if (this.#awaitsTarget(head)) {
        this.#cancelWait ??= this.#core.clock.after(TARGET_WAIT_MS, () => this.#flush());
        return;
      }
      this.#queue.shift();
      this.#broadcast(head);
    }
    this.#flush();
  }

  #flush(): void {
    this.#cancelWait?.();
    this.#cancelWait = undefined;
    for (const entry of this.#queue.splice(0)) this.#broadcast(entry);
  }

  #awaitsTarget(entry: Entry): boolean {
    const session = this.#sessionOf(entry);
    const isUnasked = session?.notes.tmux === undefined && session?.status.state !== 'ended';
    return isUnasked && Boolean(session?.attributes.terminal?.tmuxPane);
  }

  #broadcast(entry: Entry): void {
    const message = feedEvent(entry, this.#sessionOf(entry), this.#core.machines);
    if (message) this.clients.broadcast(message);
  }

  #snapshot(): JsonObject {
    const { machines, clock } = this.#core;
    const all = machines.all();
    return {
      type: 'snapshot',
      machines: all.map(({ id, label, kind, lastSeenAt }) => ({
        machineId: label,
        sessions: this.#liveOn(id).map((session) => ({
          ...feedSession(session, machines),
          sessionId: tmuxTarget(session),
        })),
        lastSeen: Math.floor(kind === 'local' ? clock.now() : lastSeenAt),
        recentEvents: this.#recentOn(id, SNAPSHOT_BYTES / all.length),
      })),
    };
  }

  /** Oldest first. */
  #recentOn(machineId: string, budget: number): JsonObject[] {
    const { store, config, machines } = this.#core;
    const recent: JsonObject[] = [];
    let total = 0;
    for (const { id, bytes } of store.events.latestHooks(machineId, config.server.recent_events)) {
      total += bytes;
      if (total > budget) break;
      const entry = store.events.get(id);
      const message = entry && feedEvent(entry, this.#sessionOf(entry), machines);
      if (message) recent.push(message);
    }
    return recent.reverse();
  }

  async #replyTo(text: string, mayAct: boolean): Promise<JsonObject> {
    const { type, machineId, sessionId } = parseObject(text) ?? {};
    if (type !== 'reload_session')
      return { type: 'error', message: 'type: expected a JSON object with "reload_session"' };
    const about = { type: 'reload_session_result', machineId: nameOrNull(machineId), sessionId: nameOrNull(sessionId) };
    try {
      if (!mayAct)
        throw new Refusal(
          401,
          'Authorization: connect with "Bearer" and the text of the file "token" in Headspace\'s home.',
        );
      await this.#perform(this.#find(about.machineId, about.sessionId), { kind: 'reload' }, 'websocket');
      return { ...about, success: true };
    } catch (error) {
      return { ...about, success: false, error: messageOf(error) };
    }
  }

  /** A pane that a payload merely named finds nothing: anyone here can post one. */
  #find(machine: string | null, name: string | null): Session {
    const { machines } = this.#core;
    if (machine === null || !machines.get(machines.idFor(machine)))
      throw new Refusal(404, "machineId: expected one of the snapshot's machines");
    const [session, another] = this.#liveOn(machines.idFor(machine)).filter(
      (live) => live.id === name || (live.notes.tmux && tmuxTarget(live) === name),
    );
    if (!session) throw new Refusal(404, "sessionId: expected a live session's tmux target or its session_id");
    if (another) throw new Refusal(409, 'sessionId: two tmux servers have this target; give the session_id instead');
    return session;
  }

  #liveOn(id: string): Session[] {
    return this.#core.tracker.cards().filter(({ machineId, status }) => machineId === id && status.state !== 'ended');
  }

  #sessionOf({ machineId, sessionId }: Entry): Session | undefined {
    return sessionId === null ? undefined : this.#core.tracker.session(machineId, sessionId);
  }
}

const nameOrNull = (value: unknown): string | null => (typeof value === 'string' ? value : null);
