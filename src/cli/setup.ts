import { type DestinationStream, pino } from 'pino';
import { adaptersFor } from '../adapters/list.ts';
import type { AppSetup } from '../app.ts';
import { type Flags, loadConfig } from '../config/load.ts';
import { type Environment, pathsFor } from '../config/paths.ts';
import { systemClock } from '../lib/clock.ts';
import { progressBar } from './progress.ts';

/** The real clock and a log, on stdout unless told otherwise, with the settings that this environment gives. */
export function setupFrom(env: Environment, flags: Flags = {}, logTo?: DestinationStream): AppSetup {
  const [paths, adapters] = [pathsFor(env), adaptersFor(env)];
  const config = loadConfig(paths, env, adapters.hookNames(), flags);
  const log = pino({ level: config.server.log_level, base: null }, logTo);
  const show = progressBar();
  const onUpgrade = (done: number, total: number): void =>
    show(done / total, `of ${total.toLocaleString('en')} events upgraded. Hooks wait in the outbox meanwhile.`);
  const findScanWorker = async (): Promise<string> => import.meta.resolve('./scan-worker.mjs');
  return { config, paths, env, adapters, log, onUpgrade, findScanWorker, clock: systemClock };
}
