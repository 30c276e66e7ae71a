import { chmodSync, mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import type { Clock } from './clock.ts';
import type { Config } from './config/schema.ts';
import { messageOf, Refusal, UserError } from './errors.ts';
import type { Environment, Paths } from './paths.ts';
import { Presenter } from './present/presenter.ts';
import { Problems } from './problems.ts';
import { readServerInfo } from './server/info.ts';
import type { Rules } from './state/reducer.ts';
import { closeDatabase, tryLock } from './store/database.ts';
import { explainAtStart } from './store/failure.ts';
import { openStore, type Store } from './store/store.ts';
import { Machines } from './tracker/machines.ts';
import { Tracker } from './tracker/tracker.ts';

export interface Setup {
  config: Config;
  paths: Paths;
  env: Environment;
  clock: Clock;
  log: Logger;
  /** The sessions are samples, and every page says so. */
  demo?: boolean;
}

/** What every feature is handed. */
export interface Core extends Setup {
  store: Store;
  tracker: Tracker;
  machines: Machines;
  problems: Problems;
  present: Presenter;
  rules: Rules;
  /** Lets work go on with nobody waiting for it, and logs it if it fails. */
  unattended(work: Promise<unknown>): void;
  close(): void;
}

/** A part that runs in the background between `start` and `stop`. */
export interface Service {
  start(): void | Promise<void>;
  stop(): void | Promise<void>;
}

/** Takes the home for this process alone, and opens what is stored there. */
export function openCore(setup: Setup): Core {
  const unlock = lockHome(setup.paths);
  try {
    return assemble(setup, unlock);
  } catch (error) {
    unlock();
    throw explainAtStart(error, setup.paths.database);
  }
}

function assemble(setup: Setup, unlock: () => void): Core {
  const { config, paths, clock, log } = setup;
  const store = openStore(paths.database, config);
  const problems = new Problems(clock, log);
  const machines = new Machines(store.machines, config.server.machine ?? hostname(), clock.now());
  const rules = { sessionTimeoutMs: config.hooks.session_timeout * 1000 };
  const tracker = new Tracker({ store, clock, log, problems, rules, localMachineId: machines.localId });
  return {
    ...setup,
    store,
    tracker,
    machines,
    problems,
    rules,
    present: new Presenter(machines, config),
    unattended(work) {
      // The tracker has reported a failure of the database already.
      work.catch((err) => log[err instanceof Refusal ? 'debug' : 'error']({ err }, 'Background work failed'));
    },
    close() {
      tracker.flush();
      closeDatabase(store.sql);
      unlock();
    },
  };
}

function lockHome(paths: Paths): () => void {
  let unlock: (() => void) | undefined;
  try {
    mkdirSync(paths.home, { recursive: true, mode: 0o700 });
    chmodSync(paths.home, 0o700);
    unlock = tryLock(paths.lock);
  } catch (error) {
    throw new UserError(`Cannot use ${paths.home} as Headspace's home: ${messageOf(error)}`);
  }
  if (unlock) return unlock;
  const other = readServerInfo(paths);
  const where = other ? ` at ${other.url} (pid ${other.pid}). End it with "headspace stop"` : ', starting or importing';
  throw new UserError(`Headspace is already running on ${paths.home}${where}.`);
}
