import type { Services } from '../../adapters/adapters.ts';
import { Signal } from '../../lib/signal.ts';
import type { ActionOrigin } from '../../state/action.ts';

type Deps = Pick<Services, 'store' | 'tracker'>;

const KEY = 'away';

/** Whether the user has left the terminals, so that a hold may hide a dialog. It outlasts a restart. */
export class Away {
  readonly changed = new Signal();
  readonly #deps: Deps;
  #on: boolean;
  #onHub = false;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#on = deps.store.meta.get<boolean>(KEY) ?? false;
  }

  get on(): boolean {
    return this.#on || this.#onHub;
  }

  /** The hub's switch counts only while the hub can answer, so it is not stored. */
  followHub(on: boolean): void {
    if (on === this.#onHub) return;
    this.#onHub = on;
    this.changed.emit();
  }

  async set(on: boolean, origin: ActionOrigin): Promise<void> {
    const { tracker, store } = this.#deps;
    const summary = `Turned Away mode ${on ? 'on' : 'off'} (${origin})`;
    await Promise.all([
      tracker.commit(() => store.meta.set(KEY, on)),
      tracker.record({ type: 'Action', summary, data: { action: 'away', door: origin, away: on } }),
    ]);
    this.#on = on;
    this.#onHub &&= on;
    this.changed.emit();
  }
}
