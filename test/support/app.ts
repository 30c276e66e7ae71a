import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { startApp } from '../../src/app.ts';
import { type Clock, systemClock } from '../../src/clock.ts';
import { loadConfig } from '../../src/config/load.ts';
import { clientFor } from './client.ts';
import { newUser, type User } from './user.ts';

interface Options {
  user?: User;
  clock?: Clock;
  /** Settings, as HEADSPACE_<SECTION>_<KEY>. */
  env?: Record<string, string>;
}

/** The real app in this process, on a free port. Stop it and pass its `user` to another for a restart. */
export async function testApp({ user = newUser(), clock = systemClock, env: settings = {} }: Options = {}) {
  const { paths } = user;
  const env = { ...user.env, ...settings };
  const app = await startApp({ config: loadConfig(paths, env), paths, env, clock, log: pino({ level: 'error' }) });
  onTestFinished(() => app.stop());
  return { ...app, user, ...clientFor(paths, () => app.url) };
}
