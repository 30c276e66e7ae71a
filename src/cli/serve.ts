import closeWithGrace from 'close-with-grace';
import { startApp } from '../app.ts';
import { commandLine } from '../config/command-line.ts';
import type { Flags } from '../config/load.ts';
import { boundedLogFile, unblockingStdout } from './server-log.ts';
import { setupFrom } from './setup.ts';

export async function serve({ logFile, ...flags }: Flags & { logFile?: string }): Promise<void> {
  const setup = setupFrom(process.env, flags, logFile ? boundedLogFile(logFile) : unblockingStdout());
  const app = await startApp(setup);
  closeWithGrace({ delay: 5000 }, async ({ err }) => {
    if (err) setup.log.fatal({ err }, 'Headspace failed');
    await app.stop();
  });
  console.log(`Headspace is running at ${app.url}`);
  console.log(`To answer agents there, sign in once: ${app.url}${app.parts.credentials.signInPath()}`);
  if (!app.parts.hookStatus.report().installed)
    console.log(`Hooks are not installed yet. Run: ${commandLine('install-hooks', setup.env)}`);
}
