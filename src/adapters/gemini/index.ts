import type { Environment } from '../../config/paths.ts';
import { findOnPath } from '../../lib/executable.ts';
import { statOf } from '../../lib/files.ts';
import { textOf } from '../../lib/json.ts';
import type { Adapter } from '../adapter.ts';
import { installedHandlers } from '../hook-files/settings-text.ts';
import { describe } from './describe.ts';
import { HOOKS, hookTranslator } from './hooks.ts';
import { launchWith } from './launch.ts';
import { GEMINI, geminiPaths } from './paths.ts';
import { steer } from './steer.ts';
import { Titles } from './titles.ts';
import { transcriptsIn } from './transcripts/chats.ts';

// Nothing tells it.
const WINDOW = 1_048_576;

export function geminiAdapter(env: Environment): Adapter {
  const paths = geminiPaths(env);
  const isInstalled = (): boolean => installedHandlers(paths).length > 0;
  return {
    cli: GEMINI,
    label: 'Gemini CLI',
    // Other programs of Google's use the folder too.
    isPresent: () => findOnPath('gemini', env.PATH) !== undefined || statOf(paths.projects) !== undefined,
    hooks: {
      events: HOOKS,
      translate: hookTranslator(paths),
      matcherOf: (payload) => textOf(payload.tool_name) ?? textOf(payload.source),
      setup: {
        isInstalled,
        // No hook runs in a folder that is not trusted, which a restart would not mend.
        installedAt: () => undefined,
        install: async (options, say) => (await import('./install.ts')).install(paths, options, say),
        uninstall: async (options, say) =>
          (await import('../hook-files/install.ts')).uninstallFiles(paths, options, say),
        check: async () => (await import('./install.ts')).check(paths),
      },
    },
    transcripts: transcriptsIn(paths.projects),
    watch: (host) => new Titles(host, env),
    steer,
    launch: launchWith(isInstalled),
    describe,
    unaskedModes: new Map([
      ['auto_edit', 'started to accept edits'],
      ['yolo', 'started in YOLO mode'],
    ]),
    model: { provider: 'google', window: (_, tokens) => Math.max(WINDOW, tokens) },
  };
}
