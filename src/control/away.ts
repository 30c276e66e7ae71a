import type { Core } from '../core.ts';
import { Signal } from '../signal.ts';
import type { Door } from '../state/action.ts';

const KEY = 'away';

/** Whether the user has left the terminals, so that a hold may hide a dialog. It outlasts a restart. */
export class Away {
  readonly changed = new Signal();
  readonly #core: Core;
  #on: boolean;

  constructor(core: Core) {
    this.#core = core;
    this.#on = core.store.meta.get<boolean>(KEY) ?? false;
  }

  get on(): boolean {
    return this.#on;
  }

  async set(on: boolean, door: Door): Promise<void> {
    const { tracker, store } = this.#core;
    const summary = `Turned Away mode ${on ? 'on' : 'off'} (${door})`;
    await Promise.all([
      tracker.commit(() => store.meta.set(KEY, on)),
      tracker.record({ type: 'Action', summary, data: { action: 'away', door, away: on } }),
    ]);
    this.#on = on;
    this.changed.emit();
  }
}
