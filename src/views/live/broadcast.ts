import type { Writable } from 'node:stream';
import type { Services } from '../../adapters/adapters.ts';
import { type Cancel, every, systemClock } from '../../lib/clock.ts';
import type { LoggedEvent } from '../../state/event.ts';
import type { Change } from '../../tracker/change.ts';
import { assetVersion } from '../assets.ts';
import { FEED_PAGE, feedView } from '../logging/feed.ts';
import { render } from '../render.ts';
import { Painter } from './scene.ts';
import { Viewer } from './viewer.ts';

type Deps = Pick<Services, 'clock' | 'log' | 'store' | 'tracker' | 'machines' | 'problems' | 'present' | 'adapters'>;

// The least time between two messages. A change after a pause goes out at once, and none waits for traffic to end.
const URGENT_GAP_MS = 8;
const USUAL_GAP_MS = 50;
const BUSY_GAP_MS = 200;
const LONGEST_REST_MS = 100;
// It shows a page that the stream is alive, and carries what changes with time alone.
const HEARTBEAT_MS = 2000;

/** Keeps the open streams current, and does nothing while there are none. Its pace is the network's, so it uses real time. */
export class Broadcast {
  readonly #deps: Deps;
  #painter: Painter;
  readonly #otherFragments: () => Record<string, string>;
  readonly #viewers = new Set<Viewer>();
  /** What has been logged since the last message, and the log's place before it. */
  #logged: { after: number; entries: LoggedEvent[] } = { after: 0, entries: [] };
  #sentAt = -Infinity;
  #hasUrgent = false;
  #steppedAt = 0;
  /** A large board is drawn less often, so that hooks and batches get most of the time. */
  #restMs = 0;
  #next: { at: number; cancel: Cancel } | undefined;
  #stopHeartbeat: Cancel | undefined;

  /** `otherFragments` draws what is live besides the cards, by element id. */
  constructor(deps: Deps, otherFragments: () => Record<string, string>) {
    this.#deps = deps;
    this.#painter = new Painter(deps);
    this.#otherFragments = otherFragments;
    deps.tracker.subscribe((change) => {
      const { entries } = this.#logged;
      if (this.size > 0 && entries.length <= FEED_PAGE) entries.push(...change.entries);
      this.#hasUrgent ||= isUrgent(change);
      this.#sendWithin(this.#hasUrgent ? URGENT_GAP_MS : this.#painter.isBehind ? BUSY_GAP_MS : USUAL_GAP_MS);
    });
    deps.problems.changed.subscribe(() => this.refresh());
    deps.machines.changed.subscribe(() => this.#sendWithin(USUAL_GAP_MS));
    deps.present.forgot.subscribe(() => {
      this.#painter = new Painter(deps);
      this.refresh();
    });
  }

  get size(): number {
    return this.#viewers.size;
  }

  add(stream: Writable, seesSource: boolean, scope: string): void {
    const viewer = new Viewer(stream, seesSource, scope);
    if (this.size === 0) this.#logged = { after: this.#deps.store.log.lastSeq, entries: [] };
    this.#viewers.add(viewer);
    this.#stopHeartbeat ??= every(systemClock, HEARTBEAT_MS, () => this.#beat());
    stream.on('drain', () => this.refresh());
    stream.on('close', () => this.#remove(viewer));
    this.refresh();
  }

  refresh(): void {
    this.#sendWithin(URGENT_GAP_MS);
  }

  close(): void {
    for (const viewer of this.#viewers) {
      viewer.close();
      this.#remove(viewer);
    }
  }

  #remove(viewer: Viewer): void {
    this.#viewers.delete(viewer);
    if (this.#viewers.size > 0) return;
    this.#stopHeartbeat?.();
    this.#next?.cancel();
    this.#stopHeartbeat = this.#next = undefined;
  }

  #beat(): void {
    for (const viewer of this.#viewers) viewer.beat();
    this.refresh();
  }

  /** Always by a timer, so that a hook's reply never waits for a page. */
  #sendWithin(gap: number): void {
    const at = this.#sentAt + Math.max(gap, this.#restMs);
    if (this.#viewers.size === 0 || (this.#next && this.#next.at <= at)) return;
    this.#next?.cancel();
    this.#next = { at, cancel: systemClock.after(at - performance.now(), () => this.#send()) };
  }

  /** After a burst of more than a page, the feed asks for what it can show. */
  #rowsOf(entries: LoggedEvent[]): string | undefined {
    if (entries.length === 0 || entries.length > FEED_PAGE) return undefined;
    const page = { entries: entries.sort((a, b) => b.id - a.id), next: null };
    return render('logging/newer', feedView(page, this.#deps));
  }

  #send(): void {
    const { clock, store, log } = this.#deps;
    const began = performance.now();
    this.#next = undefined;
    try {
      const { after, entries } = this.#logged;
      // On a busy board a change of state goes by itself, unless that would starve the steps.
      const goesAlone = this.#hasUrgent && this.#painter.isBehind && began - this.#steppedAt < BUSY_GAP_MS;
      if (!goesAlone) this.#steppedAt = began;
      this.#hasUrgent = false;
      const [scenes, rows] = [this.#painter.scenes(this.#otherFragments(), goesAlone), this.#rowsOf(entries)];
      const stamp = { now: clock.now(), version: assetVersion(), after, seq: store.log.lastSeq };
      this.#logged = { after: stamp.seq, entries: [] };
      for (const viewer of this.#viewers) viewer.show(scenes, stamp, rows);
    } catch (err) {
      // The pages then say that they are disconnected, which is better than a state that has quietly gone stale.
      log.error({ err }, 'Cannot draw the dashboard');
      this.close();
    }
    this.#sentAt = performance.now();
    this.#restMs = Math.min(2 * (this.#sentAt - began), LONGEST_REST_MS);
    if (this.#painter.isBehind) this.#sendWithin(BUSY_GAP_MS);
  }
}

const isUrgent = ({ session, previous }: Change): boolean =>
  session?.status.state !== previous?.status.state || session?.status.state === 'waiting';
