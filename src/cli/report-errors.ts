import { UserError } from '../lib/errors.ts';

/** Runs a command. An error that the user can fix is printed without a stack. */
export async function reportingErrors(run: () => Promise<unknown>): Promise<void> {
  try {
    await run();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    console.error(error.message);
    process.exitCode = 1;
  }
}
