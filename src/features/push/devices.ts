// The browsers that are signed in.

import type { Services } from '../../adapters/adapters.ts';
import { HttpError } from '../../lib/errors.ts';
import { Signal } from '../../lib/signal.ts';
import { oneLine } from '../../lib/text.ts';
import type { Device } from '../../store/devices.ts';
import { nameFrom } from './device-name.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'runInBackground'>;

export type NamedDevice = Device & { name: string };

export const LONGEST_NAME = 100;
const MOST_DEVICES = 1000;
const NOTE_USE_EVERY_MS = 60_000;

export class Devices {
  /** Tells the id of one that has been signed out. */
  readonly revoked = new Signal<number>();
  readonly #deps: Deps;
  readonly #notedAt = new Map<number, number>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  all(): NamedDevice[] {
    return this.#deps.store.devices.all().map((device) => ({ ...device, name: device.name ?? nameFrom() }));
  }

  /** Throws a 404 if there is none. */
  get(id: number): NamedDevice {
    const device = this.all().find((it) => it.id === id);
    if (!device) throw new HttpError(404, `There is no device ${id}. It may have been revoked.`);
    return device;
  }

  /** Throws a 409 if no more can be added. */
  checkRoom(): void {
    if (this.all().length >= MOST_DEVICES)
      throw new HttpError(
        409,
        `${MOST_DEVICES} browsers are signed in, which is the limit. Revoke some under Devices.`,
      );
  }

  noteUse(id: number, userAgent: string | undefined): void {
    const { clock, store, tracker, runInBackground } = this.#deps;
    const now = clock.now();
    if (Math.abs(now - (this.#notedAt.get(id) ?? 0)) < NOTE_USE_EVERY_MS) return;
    this.#notedAt.set(id, now);
    runInBackground(tracker.commit(() => store.devices.noteUse(id, now, nameFrom(userAgent))));
  }

  async rename(id: number, name: string): Promise<void> {
    const { store, tracker } = this.#deps;
    const line = oneLine(name, LONGEST_NAME);
    if (!line) throw new HttpError(400, 'name: expected a name that is not blank');
    this.get(id);
    await tracker.commit(() => store.devices.rename(id, line));
  }

  async revoke(id: number): Promise<void> {
    const { store, tracker } = this.#deps;
    this.get(id);
    await tracker.commit(() => {
      store.keys.removeOf(id);
      store.devices.remove(id);
    });
    this.#notedAt.delete(id);
    this.revoked.emit(id);
  }
}
