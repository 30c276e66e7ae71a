// Less than this is the noise of starting curl, of the network and of a `date` that counts whole seconds.
const NOISE_MS = 3000;
const MACHINES_KEPT = 1000;

/** How far other machines' clocks are from ours. */
export class SenderClocks {
  readonly #skews = new Map<string, number>();

  /**
   * A sender's time as one of ours. The correction stays put until it is clearly wrong,
   * because one that followed every measurement would swap events that are milliseconds apart.
   */
  toLocal(machineId: string, time: number, measuredSkew: number): number {
    const known = this.#skews.get(machineId) ?? 0;
    if (Math.abs(measuredSkew - known) <= NOISE_MS) return time + known;
    if (this.#skews.size >= MACHINES_KEPT) this.#skews.clear();
    this.#skews.set(machineId, measuredSkew);
    return time + measuredSkew;
  }
}
