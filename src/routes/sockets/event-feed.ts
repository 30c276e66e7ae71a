import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { type JsonObject, parseObject } from '../../lib/json.ts';
import type { Perform } from '../../state/action.ts';
import type { LoggedEvent } from '../../state/event.ts';
import type { Session } from '../../state/session.ts';
import type { SessionView } from '../../state/view-schema.ts';
import type { Change } from '../../tracker/change.ts';
import { Clients } from './clients.ts';
import { feedEvent, feedSession, tmuxTarget } from './shapes.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'store' | 'tracker' | 'machines' | 'present' | 'adapters'>;

const SNAPSHOT_BYTES = 16 * 1024 * 1024;
// Clients know a session by its tmux target, so its first events wait this long for tmux to be asked.
const TARGET_WAIT_MS = 1000;

/** /ws/events: every hook event as it is committed, and the one action that a client may ask for. */
export class EventFeed {
  readonly clients: Clients;
  readonly #deps: Deps;
  readonly #perform: Perform;
  /** Entries that wait for a tmux target, and those behind them. */
  #queue: LoggedEvent[] = [];
  #cancelWait: Cancel | undefined;

  constructor(deps: Deps, perform: Perform) {
    this.#deps = deps;
    this.#perform = perform;
    this.clients = new Clients(deps.clock, () => this.#follow());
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
    const unsubscribe = this.#deps.tracker.subscribe((change) => this.#onChange(change));
    return () => {
      unsubscribe();
      this.#flush();
    };
  }

  #onChange({ entries, delivery }: Change): void {
    if (delivery !== 'import') this.#queue.push(...entries);
    for (let [head] = this.#queue; head; [head] = this.#queue) {
      if (this.#awaitsTarget(head)) {
        this.#cancelWait ??= this.#deps.clock.after(TARGET_WAIT_MS, () => this.#flush());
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

  #awaitsTarget(entry: LoggedEvent): boolean {
    const session = this.#sessionOf(entry);
    return session?.display.in_tmux === true && session.display.tmux === undefined && session.state !== 'ended';
  }

  #broadcast(entry: LoggedEvent): void {
    const message = feedEvent(entry, this.#sessionOf(entry), this.#deps);
    if (message) this.clients.broadcast(message);
  }

  #snapshot(): JsonObject {
    const { machines, present, clock } = this.#deps;
    const all = machines.all();
    return {
      type: 'snapshot',
      machines: all.map(({ id, label, kind, lastSeenAt }) => ({
        machineId: label,
        sessions: this.#liveOn(id).map((session) => ({
          ...feedSession(session, this.#deps),
          sessionId: tmuxTarget(present.view(session)),
        })),
        lastSeen: Math.floor(kind === 'local' ? clock.now() : lastSeenAt),
        recentEvents: this.#recentOn(id, SNAPSHOT_BYTES / all.length),
      })),
    };
  }

  /** Oldest first. */
  #recentOn(machineId: string, budget: number): JsonObject[] {
    const { store, config } = this.#deps;
    const recent: JsonObject[] = [];
    let total = 0;
    for (const { id, bytes } of store.events.latestHooks(machineId, config.server.recent_events)) {
      total += bytes;
      if (total > budget) break;
      const entry = store.events.get(id);
      const message = entry && feedEvent(entry, this.#sessionOf(entry), this.#deps);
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
        throw new HttpError(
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
    const { machines, present } = this.#deps;
    if (machine === null || !machines.get(machines.idFor(machine)))
      throw new HttpError(404, "machineId: expected one of the snapshot's machines");
    const [session, another] = this.#liveOn(machines.idFor(machine)).filter(
      (live) => live.id === name || (present.view(live).display.tmux && tmuxTarget(present.view(live)) === name),
    );
    if (!session) throw new HttpError(404, "sessionId: expected a live session's tmux target or its session_id");
    if (another) throw new HttpError(409, 'sessionId: two tmux servers have this target; give the session_id instead');
    return session;
  }

  #liveOn(id: string): Session[] {
    return this.#deps.tracker.cards().filter(({ machineId, status }) => machineId === id && status.state !== 'ended');
  }

  #sessionOf({ machineId, sessionId }: LoggedEvent): SessionView | undefined {
    const session = sessionId === null ? undefined : this.#deps.tracker.session(machineId, sessionId);
    return session && this.#deps.present.view(session);
  }
}

const nameOrNull = (value: unknown): string | null => (typeof value === 'string' ? value : null);
