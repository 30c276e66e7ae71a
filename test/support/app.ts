import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import type { Adapters } from '../../src/adapters/adapters.ts';
import { adaptersFor } from '../../src/adapters/list.ts';
import { startApp } from '../../src/app.ts';
import { loadConfig } from '../../src/config/load.ts';
import { type Clock, systemClock } from '../../src/lib/clock.ts';
import { clientFor } from './client.ts';
import { newUser, type User } from './user.ts';

interface Options {
  user?: User;
  clock?: Clock;
  adapters?: Adapters;
  /** Settings, as HEADSPACE_<SECTION>_<KEY>. */
  env?: Record<string, string>;
}

/** The real app in this process, on a free port. Stop it and pass its `user` to another for a restart. */
export async function testApp({ user = newUser(), clock = systemClock, env: settings = {}, ...given }: Options = {}) {
  const { paths } = user;
  const env = { ...user.env, ...settings };
  const { adapters = adaptersFor(env) } = given;
  const config = loadConfig(paths, env, adapters.hookNames());
  const app = await startApp({ config, adapters, paths, env, clock, log: pino({ level: 'error' }) });
  onTestFinished(() => app.stop());
  return { ...app, user, ...clientFor(paths, () => app.url) };
}
