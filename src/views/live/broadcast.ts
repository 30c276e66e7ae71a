import type { Writable } from 'node:stream';
import { type Cancel, every, systemClock } from '../../clock.ts';
import type { Core } from '../../core.ts';
import type { Change } from '../../tracker/report.ts';
import { assets } from '../assets.ts';
import { Painter } from './scene.ts';
import { Viewer } from './viewer.ts';

// The least time between two messages. A change after a pause goes out at once, and none waits for traffic to end.
const URGENT_GAP_MS = 8;
const USUAL_GAP_MS = 50;
// It shows a page that the stream is alive, and carries what changes with time alone.
const HEARTBEAT_MS = 2000;

/** Keeps the open streams current, and does nothing while there are none. Its pace is the network's, so it uses real time. */
export class Broadcast {
  readonly #core: Core;
  readonly #painter: Painter;
  readonly #otherFragments: () => Record<string, string>;
  readonly #viewers = new Set<Viewer>();
  #sentAt = -Infinity;
  #next: { at: number; cancel: Cancel } | undefined;
  #stopHeartbeat: Cancel | undefined;

  /** `otherFragments` draws what is live besides the cards, by element id. */
  constructor(core: Core, otherFragments: () => Record<string, string>) {
    this.#core = core;
    this.#painter = new Painter(core);
    this.#otherFragments = otherFragments;
    core.tracker.subscribe((change) => this.#sendWithin(isUrgent(change) ? URGENT_GAP_MS : USUAL_GAP_MS));
    core.problems.changed.subscribe(() => this.refresh());
    core.machines.changed.subscribe(() => {
      this.#painter.forgetCards();
      this.refresh();
    });
  }

  get size(): number {
    return this.#viewers.size;
  }

  add(stream: Writable): void {
    const viewer = new Viewer(stream);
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
    const at = this.#sentAt + gap;
    if (this.#viewers.size === 0 || (this.#next && this.#next.at <= at)) return;
    this.#next?.cancel();
    this.#next = { at, cancel: systemClock.after(at - performance.now(), () => this.#send()) };
  }

  #send(): void {
    const { clock, store, log } = this.#core;
    this.#next = undefined;
    try {
      const scene = this.#painter.scene(this.#otherFragments());
      const stamp = { now: clock.now(), version: assets().version, seq: store.log.lastSeq };
      for (const viewer of this.#viewers) viewer.show(scene, stamp);
    } catch (err) {
      // The pages then say that they are disconnected, which is better than a state that has quietly gone stale.
      log.error({ err }, 'Cannot draw the dashboard');
      this.close();
    }
    this.#sentAt = performance.now();
  }
}

const isUrgent = ({ session, previous }: Change): boolean =>
  session?.status.state !== previous?.status.state || session?.status.state === 'waiting';
