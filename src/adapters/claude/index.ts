import type { Environment } from '../../config/paths.ts';
import { textOf } from '../../lib/json.ts';
import type { Adapter } from '../adapter.ts';
import { CLAUDE } from './attributes.ts';
import { describe } from './describe.ts';
import { hookOutputFor } from './hooks/answer.ts';
import { CATALOGUE } from './hooks/catalogue.ts';
import { hooksNeedRecentVersion, mayHideDialog } from './hooks/hold-policy.ts';
import { translateHook } from './hooks/translate.ts';
import { installedHandlers } from './install/settings-text.ts';
import { launch } from './launch.ts';
import { claudePaths } from './paths.ts';
import { Registry } from './registry/registry.ts';
import { steer } from './steer/keyboard.ts';
import { transcriptsIn } from './transcripts/transcripts.ts';

const USUAL_WINDOW = 200_000;
const LARGE_WINDOW = 1_000_000;

export function claudeAdapter(env: Environment): Adapter {
  const paths = claudePaths(env);
  return {
    cli: CLAUDE,
    label: 'Claude Code',
    feedType: 'claude_code',
    hooks: {
      events: CATALOGUE,
      // Cursor's CLI reads Claude Code's settings and runs the same hooks.
      ignores: (raw) => (raw.cursor_version === undefined ? undefined : 'not_claude_code'),
      translate: translateHook,
      matcherOf: (payload) => textOf(payload.tool_name) ?? textOf(payload.source),
      reply: (carries, text) =>
        carries === 'message'
          ? { systemMessage: text }
          : { hookSpecificOutput: { hookEventName: 'SessionStart', additionalContext: text } },
      hold: {
        hidesDialog: (session, request, isLocal) =>
          mayHideDialog(session, request, () => isLocal && hooksNeedRecentVersion(paths)),
        output: hookOutputFor,
      },
      // The server needs only the first of these, so the others are loaded when a command asks.
      setup: {
        isInstalled: () => installedHandlers(paths).length > 0,
        install: async (options, say) => (await import('./install/install.ts')).install(env, options, say),
        uninstall: async (options, say) => (await import('./install/install.ts')).uninstall(env, options, say),
        check: async (project) => (await import('./install/check.ts')).check(env, project),
      },
    },
    transcripts: transcriptsIn(paths.projects),
    watch: (host) => new Registry(host, paths),
    steer,
    launch,
    describe,
    model: {
      provider: 'anthropic',
      window: (model, tokens) =>
        tokens > USUAL_WINDOW || model?.endsWith('[1m]') ? Math.max(LARGE_WINDOW, tokens) : USUAL_WINDOW,
    },
  };
}
