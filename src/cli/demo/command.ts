import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import closeWithGrace from 'close-with-grace';
import { UserError } from '../../lib/errors.ts';
import { setupFrom } from '../setup.ts';
import { MOST_AGENTS, USUAL_AGENTS } from './cast.ts';
import { startDemo } from './demo.ts';

export async function demo({ port, agents }: { port?: string; agents?: string }): Promise<void> {
  const size = fleetSize(agents);
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'headspace-demo-')));
  process.once('exit', () => rmSync(home, { recursive: true, force: true, maxRetries: 3 }));
  // Nothing else of the user's environment gets in: it could name their real folders, or a hub to forward to.
  const env = {
    HOME: home,
    PATH: process.env.PATH,
    HEADSPACE_SERVER_PORT: process.env.HEADSPACE_SERVER_PORT || '0',
    HEADSPACE_SERVER_MACHINE: 'laptop',
    HEADSPACE_SERVER_LOG_LEVEL: 'warn',
  };
  const setup = setupFrom(env, { port });
  if (process.stderr.isTTY) console.error('Playing a week of sample sessions…');
  const starting = startDemo(setup, size);
  const closing = closeWithGrace({ delay: 10_000 }, async ({ err }) => {
    if (err) setup.log.fatal({ err }, 'The demo failed');
    await (await starting).stop();
  });
  const { url, parts } = await starting.catch((error) => {
    closing.uninstall();
    throw error;
  });
  const signIn = await parts.credentials.signInPath();
  console.log(`The demo is running at ${url}, with ${size} sample ${size === 1 ? 'agent' : 'agents'}.`);
  console.log(`To answer them, sign in: ${url}${signIn}`);
  console.log(`Its home is ${setup.paths.home}. Ctrl-C ends the demo and removes it.`);
}

function fleetSize(given: string | undefined): number {
  if (given === undefined) return USUAL_AGENTS;
  if (/^\d+$/.test(given) && Number(given) <= MOST_AGENTS) return Number(given);
  throw new UserError(`--agents: expected a whole number from 0 to ${MOST_AGENTS}, got "${given}"`);
}
