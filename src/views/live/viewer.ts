import type { Writable } from 'node:stream';
import type { Update } from '../browser/update.js';
import type { Scene } from './scene.ts';

export type Stamp = Pick<Update, 'now' | 'version' | 'seq'>;

const MOST_MISSED_BEATS = 30;

/**
 * One open stream. It is sent the difference between a scene and the last that it got, so nothing is ever queued:
 * a slow reader skips scenes, and costs one message of memory.
 */
export class Viewer {
  readonly #stream: Writable;
  #shown: Scene | undefined;
  #missedBeats = 0;

  constructor(stream: Writable) {
    this.#stream = stream;
  }

  show(scene: Scene, stamp: Stamp): void {
    if (this.#stream.writableNeedDrain) return;
    const before = this.#shown;
    const ifChanged = <Part extends 'board' | 'alerts'>(part: Part): Scene[Part] | undefined =>
      JSON.stringify(scene[part]) === JSON.stringify(before?.[part]) ? undefined : scene[part];
    const update: Update = {
      ...stamp,
      first: before === undefined,
      fragments: Object.fromEntries([...scene.fragments].filter(([id, html]) => html !== before?.fragments.get(id))),
      board: ifChanged('board'),
      alerts: ifChanged('alerts'),
    };
    this.#shown = scene;
    this.#missedBeats = 0;
    // JSON has no raw line breaks, so no text can end the message early.
    this.#stream.write(`data: ${JSON.stringify(update)}\n\n`);
  }

  /** Called at each heartbeat. A reader that has taken nothing for a minute is dropped. */
  beat(): void {
    if (++this.#missedBeats > MOST_MISSED_BEATS) this.close();
  }

  close(): void {
    this.#stream.destroy();
  }
}
