/** Why an action did not work, in words that are safe to show: never a webhook's path or headers. */
export class ActionFailure extends Error {
  /** Null if trying again would not help; else the least that the target wants us to wait. */
  readonly retryAfterMs: number | null;

  /** What the target answered, if it is a server that did. */
  readonly status: number | undefined;

  constructor(message: string, retryAfterMs: number | null = null, status?: number) {
    super(message);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}
