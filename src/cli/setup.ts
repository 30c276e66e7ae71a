import { type DestinationStream, pino } from 'pino';
import { systemClock } from '../clock.ts';
import { type Flags, loadConfig } from '../config/load.ts';
import type { Setup } from '../core.ts';
import { type Environment, pathsFor } from '../paths.ts';

/** The real clock and a log, on stdout unless told otherwise, with the settings that this environment gives. */
export function setupFrom(env: Environment, flags: Flags = {}, logTo?: DestinationStream): Setup {
  const paths = pathsFor(env);
  const config = loadConfig(paths, env, flags);
  return { config, paths, env, clock: systemClock, log: pino({ level: config.server.log_level, base: null }, logTo) };
}
