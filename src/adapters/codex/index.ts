import type { Environment } from '../../config/paths.ts';
import { findOnPath } from '../../lib/executable.ts';
import { statOf } from '../../lib/files.ts';
import type { Adapter } from '../adapter.ts';
import { checkDaemon } from './daemon/check.ts';
import type { Daemon } from './daemon/daemon.ts';
import { describe } from './describe.ts';
import { launch, UNASKED_MODES } from './launch.ts';
import { CODEX, codexPaths, lockOf } from './paths.ts';
import { steerThrough } from './steer.ts';
import { Rollouts } from './transcripts/rollouts.ts';
import { CodexWatch } from './watch.ts';

// Each turn tells the true size.
const USUAL_WINDOW = 258_400;

/** Codex needs nothing installed. Its hooks are not used, since in its daemon they get another session's terminal. */
export function codexAdapter(env: Environment): Adapter {
  const paths = codexPaths(env);
  const rollouts = new Rollouts(paths);
  let daemon: Daemon | undefined;
  return {
    cli: CODEX,
    label: 'Codex',
    isPresent: () => findOnPath('codex', env.PATH) !== undefined || statOf(paths.home) !== undefined,
    check: async () => [await checkDaemon(paths)],
    hasExitedInOrder: ({ id }) => !statOf(lockOf(paths, id)),
    transcripts: rollouts.transcripts,
    watch(host) {
      const watch = new CodexWatch(host, paths, rollouts);
      daemon = watch.daemon;
      return watch;
    },
    steer: steerThrough(() => daemon),
    launch,
    describe,
    unaskedModes: UNASKED_MODES,
    model: { provider: 'openai', window: (_, tokens) => Math.max(USUAL_WINDOW, tokens) },
  };
}
