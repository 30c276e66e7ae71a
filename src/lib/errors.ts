/** A failure that the user can fix. The command line prints its message alone, with no stack. */
export class UserError extends Error {}

/** A request that we turn down. Routes reply with the status and the message. */
export class HttpError extends Error {
  readonly statusCode: number;

  constructor(statusCode: number, message: string) {
    super(message);
    this.statusCode = statusCode;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const codeOf = (error: unknown): string | undefined =>
  error instanceof Error && 'code' in error ? String(error.code) : undefined;

/** Runs every step in order, whichever of them fail, and then rejects with the first failure. */
export async function runAll(steps: (() => unknown)[]): Promise<void> {
  const failures: unknown[] = [];
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0)
    throw failures.length > 1 ? new AggregateError(failures, messageOf(failures[0])) : failures[0];
}

/** Whether it is the process that is short of something, which may pass. */
export const isShortage = (error: unknown): boolean => ['EMFILE', 'ENFILE', 'ENOMEM'].includes(codeOf(error) ?? '');
