import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { compiledMain } from '../../bin/compile.js';
import type { Adapters } from '../../src/adapters/adapters.ts';
import { firstRelease } from '../../src/adapters/claude/first-release.ts';
import { adaptersFor } from '../../src/adapters/list.ts';
import { startApp } from '../../src/app.ts';
import { loadConfig } from '../../src/config/load.ts';
import { type Clock, systemClock } from '../../src/lib/clock.ts';
import { closeDatabase, openDatabase } from '../../src/store/database.ts';
import { clientFor } from './client.ts';
import { FakeClock } from './clock.ts';
import { newUser, type User } from './user.ts';

interface Options {
  user?: User;
  clock?: Clock;
  adapters?: Adapters;
  /** Settings, as HEADSPACE_<SECTION>_<KEY>. */
  env?: Record<string, string>;
}

let emptyDatabase: Buffer | undefined;
let compiled: Promise<string> | undefined;

async function findScanWorker() {
  compiled ??= compiledMain();
  return new URL('scan-worker.mjs', await compiled).href;
}

/** The migrations are a third of a start, so a new home gets a copy of their result. */
function seed({ home, database }: User['paths']) {
  if (existsSync(home)) return;
  mkdirSync(home, { recursive: true });
  if (emptyDatabase) return writeFileSync(database, emptyDatabase);
  closeDatabase(openDatabase(database, { firstRelease }));
  emptyDatabase = readFileSync(database);
}

/** The real app in this process, on a free port. Stop it and pass its `user` to another for a restart. */
export async function testApp({ user = newUser(), clock = systemClock, env: settings = {}, ...given }: Options = {}) {
  const { paths } = user;
  const env = { ...user.env, ...settings };
  const { adapters = adaptersFor(env) } = given;
  const config = loadConfig(paths, env, adapters.hookNames());
  seed(paths);
  const app = await startApp({ config, adapters, paths, env, clock, findScanWorker, log: pino({ level: 'error' }) });
  onTestFinished(() => app.stop());
  const { tracker } = app.parts;
  if (clock instanceof FakeClock) clock.trackers.add(tracker);
  const beforeRead = () => tracker.flush();
  return { ...app, user, ...clientFor(paths, () => app.url, beforeRead) };
}
