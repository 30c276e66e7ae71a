import type { Writable } from 'node:stream';
import type { Update } from '../public/scripts/update.js';
import type { Scene } from './scene.ts';

type Stamp = Pick<Update, 'now' | 'version' | 'after' | 'seq'>;

/** One server-sent event. Each line of its text gets a field of its own, so no text can end it early. */
const message = (text: string, event?: string): string =>
  `${event ? `event: ${event}\n` : ''}data: ${text.replace(/\r\n|[\r\n]/g, '\ndata: ')}\n\n`;

const MOST_MISSED_BEATS = 30;

/**
 * One open stream. It is sent the difference between a scene and the last that it got, so nothing is ever queued:
 * a slow reader skips scenes, and costs one message of memory.
 */
export class Viewer {
  readonly #stream: Writable;
  #shown: Scene | undefined;
  #missedBeats = 0;

  readonly #seesSource: boolean;
  readonly #scope: string;

  constructor(stream: Writable, seesSource = false, scope = '') {
    this.#scope = scope;
    this.#stream = stream;
    this.#seesSource = seesSource;
  }

  /** `rows` are the log's since the scene before, if there are any. */
  show(sceneFor: (scope: string) => Scene, stamp: Stamp, rows?: string): void {
    if (this.#stream.writableNeedDrain) return;
    const whole = sceneFor(this.#scope);
    const scene = this.#seesSource
      ? { ...whole, fragments: new Map([...whole.fragments, ...whole.withSource]) }
      : whole;
    const before = this.#shown;
    const ifChanged = <Part extends 'board' | 'alerts' | 'choices'>(part: Part): Scene[Part] | undefined =>
      JSON.stringify(scene[part]) === JSON.stringify(before?.[part]) ? undefined : scene[part];
    const state = {
      ...stamp,
      first: before === undefined,
      crowd: scene.crowd,
      board: ifChanged('board'),
      alerts: ifChanged('alerts'),
      choices: ifChanged('choices'),
    };
    const partials = [...scene.fragments]
      .filter(([id, html]) => html !== before?.fragments.get(id))
      .map(([id, html]) => message(`<hx-partial hx-target="#${id}" hx-swap="outerMorph">${html}</hx-partial>`));

    this.#shown = scene;
    this.#missedBeats = 0;
    this.#stream.write(
      partials.join('') + (rows ? message(rows, 'rows') : '') + message(JSON.stringify(state), 'state'),
    );
  }

  /** Called at each heartbeat. A reader that has taken nothing for a minute is dropped. */
  beat(): void {
    if (++this.#missedBeats > MOST_MISSED_BEATS) this.close();
  }

  close(): void {
    this.#stream.destroy();
  }
}
