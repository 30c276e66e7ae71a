// Less than this is the noise of starting curl, of the network and of a `date` that counts whole seconds.
import { correctedOffset } from '../lib/clock-skew.ts';

const NOISE_MS = 3000;
const MACHINES_KEPT = 1000;

/** How far other machines' clocks are from ours. */
export class SenderClocks {
  readonly #skews = new Map<string, number>();

  toLocal(machineId: string, time: number, measured: number): number {
    const offset = correctedOffset(this.#skews.get(machineId) ?? 0, [measured, measured], NOISE_MS);
    if (this.#skews.size > MACHINES_KEPT) this.#skews.clear();
    this.#skews.set(machineId, offset);
    return time + offset;
  }
}
