import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import type { Services } from '../../adapters/adapters.ts';
import { type Cancel, every } from '../../lib/clock.ts';
import { type Session, sessionKey } from '../../state/session.ts';
import { Clients } from './clients.ts';
import { type FeedSession, feedSession } from './shapes.ts';

type Deps = Pick<Services, 'clock' | 'log' | 'tracker' | 'machines' | 'present' | 'runInBackground' | 'adapters'>;

/** The text in a session's tmux pane, if it has one. */
type Capture = (session: Session) => Promise<string | undefined>;

interface Followed {
  session: Session;
  /** What the clients last heard; undefined until they hear of it. */
  sent?: FeedSession;
  /** An update that waits for its capture, with one from the moment of the move in case the wait is over first. */
  held?: { update: FeedSession; cancel: Cancel; firstCapture?: string };
  lastCapture?: string;
}

const PROGRESS_MS = 20_000;
// A hook fires before the CLI has drawn what it is about.
const DRAW_MS = 400;

/** All that an update is sent for. */
const gist = (shape: FeedSession): string => JSON.stringify({ ...shape, updated_at: null, cwd: null, project: null });

/** /ws/sessions: each live session, and each change in what it needs. */
export class SessionFeed {
  readonly clients: Clients;
  readonly #deps: Deps;
  readonly #capture: Capture;
  readonly #followed = new Map<string, Followed>();

  constructor(deps: Deps, capture: Capture) {
    this.#deps = deps;
    this.#capture = capture;
    this.clients = new Clients(deps.clock, () => this.#follow());
  }

  open(socket: WebSocket, wire: Socket): void {
    this.clients.add(socket, wire);
    // A held update is yet to come for this client too, so it starts from what the others know.
    const sessions = [...this.#followed.values()].flatMap(({ session, sent, held }) =>
      held ? (sent ?? []) : this.#shapeOf(session),
    );
    this.clients.send(socket, { type: 'sessions.list', sessions });
  }

  #follow(): Cancel {
    const { tracker, machines, clock } = this.#deps;
    for (const session of tracker.cards()) {
      if (session.status.state !== 'ended')
        this.#followed.set(sessionKey(session), { session, sent: this.#shapeOf(session) });
    }
    const subscriptions = [
      tracker.subscribe(({ session, previous }) => session && session !== previous && this.#update(session)),
      machines.changed.subscribe(({ id }) => {
        for (const { session } of this.#followed.values()) if (session.machineId === id) this.#update(session);
      }),
      every(clock, PROGRESS_MS, () => this.#deps.runInBackground(this.#sendProgress())),
    ];
    return () => {
      for (const cancel of subscriptions) cancel();
      for (const { held } of this.#followed.values()) held?.cancel();
      this.#followed.clear();
    };
  }

  #update(session: Session): void {
    const key = sessionKey(session);
    const isLive = session.status.state !== 'ended';
    const followed = this.#followed.get(key) ?? (isLive ? { session } : undefined);
    if (!followed) return;
    followed.session = session;
    this.#followed.set(key, followed);

    const update = this.#shapeOf(session);
    const { held } = followed;
    // What is learnt about a wait while its capture is awaited goes out with it.
    if (held && held.update.waiting_reason === update.waiting_reason) {
      held.update = update;
      return;
    }
    this.#release(followed);
    if (followed.sent && gist(followed.sent) === gist(update)) return;
    if (update.status === 'waiting_input' && this.#mayHavePane(session)) this.#hold(followed, update);
    else this.#send(followed, update);
    if (isLive) return;
    this.#followed.delete(key);
    this.clients.broadcast({
      type: 'session.removed',
      session_id: session.id,
      ...(update.machine && { id: update.id }),
    });
  }

  #hold(followed: Followed, update: FeedSession): void {
    const cancel = this.#deps.clock.after(DRAW_MS, async () => {
      const capture = await this.#captureOf(followed.session);
      if (followed.held === held && this.#followed.get(sessionKey(followed.session)) === followed)
        this.#release(followed, capture);
    });
    const held: Followed['held'] = { update, cancel };
    followed.held = held;
    void this.#captureOf(followed.session).then((capture) => {
      held.firstCapture = capture;
    });
  }

  #release(followed: Followed, capture?: string): void {
    const { held } = followed;
    if (!held) return;
    held.cancel();
    followed.held = undefined;
    this.#send(followed, held.update, capture ?? held.firstCapture);
  }

  #send(followed: Followed, update: FeedSession, capture?: string): void {
    const type = followed.sent ? 'session.updated' : 'session.added';
    followed.sent = update;
    followed.lastCapture = capture;
    this.clients.broadcast({ type, session: { ...update, pane_capture: capture } });
  }

  /** One pane at a time, since each capture is a process. */
  async #sendProgress(): Promise<void> {
    for (const followed of this.#followed.values()) {
      const isRunning = (): boolean => followed.session.status.state === 'processing';
      if (!isRunning() || !this.#mayHavePane(followed.session)) continue;
      const capture = await this.#captureOf(followed.session);
      if (capture === undefined || capture === followed.lastCapture || !isRunning()) continue;
      followed.lastCapture = capture;
      const session = { ...this.#shapeOf(followed.session), pane_capture: capture };
      this.clients.broadcast({ type: 'session.progress', session });
    }
  }

  #mayHavePane(session: Session): boolean {
    const { tmux, in_tmux } = this.#deps.present.view(session).display;
    return session.machineId === this.#deps.machines.localId && tmux !== null && in_tmux;
  }

  #captureOf(session: Session): Promise<string | undefined> {
    return this.#capture(session).catch((err) => void this.#deps.log.warn({ err }, 'A pane could not be captured'));
  }

  #shapeOf(session: Session): FeedSession {
    return feedSession(session, this.#deps);
  }
}
