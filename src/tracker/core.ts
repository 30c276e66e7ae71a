import type { Logger } from 'pino';
import type { Environment, Paths } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import type { Clock } from '../lib/clock.ts';
import type { Problems } from '../lib/problems.ts';
import type { Store } from '../store/store.ts';
import type { Machines } from './machines.ts';
import type { Presenter } from './presenter.ts';
import type { Tracker } from './tracker.ts';

export interface Setup {
  config: Config;
  paths: Paths;
  env: Environment;
  clock: Clock;
  log: Logger;
  /** The URL of src/cli/scan-worker.ts as compiled, since a thread cannot run TypeScript. */
  findScanWorker(): Promise<string>;
  /** The sessions are samples, and every page says so. */
  demo?: boolean;
}

/** What parts can be handed. Each names those that it uses. */
export interface Core extends Setup {
  store: Store;
  tracker: Tracker;
  machines: Machines;
  problems: Problems;
  present: Presenter;
  /** Lets work go on with nobody waiting for it, and logs it if it fails. */
  runInBackground(work: Promise<unknown>): void;
}

/** A part that runs in the background between `start` and `stop`. */
export interface Service {
  start(): void | Promise<void>;
  stop(): void | Promise<void>;
}
