import closeWithGrace from 'close-with-grace';
import { startApp } from '../app.ts';
import { commandLine } from '../config/command-line.ts';
import type { Flags } from '../config/load.ts';
import { boundedLogFile, unblockingStdout } from './server-log.ts';
import { setupFrom } from './setup.ts';

export async function serve({ logFile, ...flags }: Flags & { logFile?: string }): Promise<void> {
  const setup = setupFrom(process.env, flags, logFile ? boundedLogFile(logFile) : unblockingStdout());
  const app = await startApp(setup);
  const { close } = closeWithGrace({ delay: 5000, skip: ['uncaughtException', 'unhandledRejection'] }, () =>
    app.stop(),
  );
  process.on('uncaughtException', (err) => {
    if (app.parts.problems.tookShortage(err)) return;
    setup.log.fatal({ err }, 'Headspace failed');
    process.once('exit', () => (process.exitCode = 1));
    close();
  });
  // A database that cannot be written has been reported, and the page is still worth serving.
  const signIn = await app.parts.credentials.signInPath().catch(() => undefined);
  console.log(`Headspace is running at ${app.url}`);
  if (signIn) console.log(`To answer agents there, sign in once: ${app.url}${signIn}`);
  if (!app.parts.hookStatus.report().installed)
    console.log(`Hooks are not installed yet. Run: ${commandLine('install-hooks', setup.env)}`);
}
