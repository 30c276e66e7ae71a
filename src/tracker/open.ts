import { chmodSync, mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { commandLine } from '../config/command-line.ts';
import type { Paths } from '../config/paths.ts';
import { readServerInfo } from '../config/server-info.ts';
import { HttpError, messageOf, runAll, UserError } from '../lib/errors.ts';
import { Problems } from '../lib/problems.ts';
import type { RepositoryFinder } from '../state/project.ts';
import { reducerOptions } from '../state/reducer.ts';
import type { Session } from '../state/session.ts';
import type { CliTraits } from '../state/view.ts';
import type { SessionState } from '../state/working-state.ts';
import { closeDatabase, openDatabase, tryLock } from '../store/database.ts';
import { explainAtStart } from '../store/failure.ts';
import type { Upgrade } from '../store/format-5.ts';
import { Store } from '../store/store.ts';
import type { BatchOptions } from './batch.ts';
import type { Core, Setup } from './core.ts';
import { Machines } from './machines.ts';
import { Presenter } from './presenter.ts';
import { Tracker } from './tracker.ts';

/** What only a session's adapter can tell. */
interface CliKnowledge {
  traitsOf(session: SessionState, isLocal: boolean): CliTraits;
  repositoryOf: RepositoryFinder;
}

/** Takes the home for this process alone, and opens what is stored there. */
export function openCore(
  setup: Setup,
  upgrade: Upgrade,
  { traitsOf, repositoryOf }: CliKnowledge,
): Core & { close(): Promise<void> } {
  const { config, paths, clock, log } = setup;
  const unlock = lockHome(paths);
  try {
    const store = new Store(openDatabase(paths.database, upgrade), config.usage, clock);
    const problems = new Problems(clock, log);
    const machines = new Machines(store.machines, config.server.machine ?? hostname(), clock.now());
    const isLocal = ({ machineId }: Pick<Session, 'machineId'>): boolean => machineId === machines.localId;
    const options: BatchOptions = {
      ...reducerOptions(config),
      now: () => clock.now(),
      repositoryOf: (session, directory) => repositoryOf(session, directory, isLocal(session)),
    };
    const tracker = new Tracker({ store, clock, log, problems, machines, options });
    const present = new Presenter(machines, config.context, (session) => traitsOf(session, isLocal(session)));
    // The tracker has reported a failure of the database already.
    const logFailure = (err: unknown): void =>
      log[err instanceof HttpError || problems.tookShortage(err) ? 'debug' : 'error'](
        { err },
        'Background work failed',
      );
    return {
      ...setup,
      ...{ store, tracker, machines, problems, present },
      runInBackground: (work) => void work.catch(logFailure),
      // Without the checkpoint, the next start replays the log.
      close: () => runAll([() => tracker.checkpoint().catch(logFailure), () => closeDatabase(store.sql), unlock]),
    };
  } catch (error) {
    unlock();
    throw explainAtStart(error, paths.database);
  }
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
  const where = other
    ? ` at ${other.url} (pid ${other.pid}). End it with "${commandLine('stop')}"`
    : ', starting or importing';
  throw new UserError(`Headspace is already running on ${paths.home}${where}.`);
}
