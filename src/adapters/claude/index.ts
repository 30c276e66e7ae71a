import { join } from 'node:path';
import type { Environment } from '../../config/paths.ts';
import { findOnPath } from '../../lib/executable.ts';
import { statOf } from '../../lib/files.ts';
import { textOf } from '../../lib/json.ts';
import type { Adapter } from '../adapter.ts';
import { installedHandlers } from '../hook-files/settings-text.ts';
import { CLAUDE } from './attributes.ts';
import { describe } from './describe.ts';
import { ClaudeFolders } from './folders.ts';
import { editMode, hookOutputFor, planModes } from './hooks/answer.ts';
import { CATALOGUE } from './hooks/catalogue.ts';
import { hooksNeedRecentVersion, mayHideDialog } from './hooks/hold-policy.ts';
import { translateHook } from './hooks/translate.ts';
import { launch } from './launch.ts';
import { readRegistryEntry } from './registry/entry.ts';
import { Registry } from './registry/registry.ts';
import { isForeign } from './registry/runners.ts';
import { steer } from './steer/keyboard.ts';
import { transcriptsIn } from './transcripts/transcripts.ts';

const USUAL_WINDOW = 200_000;
const LARGE_WINDOW = 1_000_000;

export function claudeAdapter(env: Environment): Adapter {
  const folders = new ClaudeFolders(env);
  return {
    cli: CLAUDE,
    label: 'Claude Code',
    feedType: 'claude_code',
    isPresent: () => findOnPath('claude', env.PATH) !== undefined || folders.all().some(({ claude }) => statOf(claude)),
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
          mayHideDialog(session, request, () => isLocal && hooksNeedRecentVersion(folders.of(session))),
        output: hookOutputFor,
      },
      isContained: (pid, sessionId) =>
        folders.all().some(({ registry }) => {
          const entry = readRegistryEntry(join(registry, `${pid}.json`), 0);
          return entry?.sessionId === sessionId && isForeign(entry.pidDomain);
        }),
      // The server needs only the first of these, so the others are loaded when a command asks.
      setup: {
        isInstalled: () => folders.all().some((paths) => installedHandlers(paths).length > 0),
        installedAt(session) {
          const paths = folders.of(session);
          const times = [paths.installedScript, paths.settingsFile].map((file) => statOf(file)?.mtimeMs ?? Infinity);
          return installedHandlers(paths).length > 0 ? Math.max(...times) : undefined;
        },
        install: async (options, say) => (await import('./install/install.ts')).install(env, options, say),
        uninstall: async (options, say) => (await import('./install/install.ts')).uninstall(env, options, say),
        check: async (project, wanted) => (await import('./install/check.ts')).check(env, project, wanted),
      },
    },
    transcripts: transcriptsIn(() => folders.all().map(({ projects }) => projects)),
    watch: (host) => new Registry(host, folders),
    steer,
    launch,
    describe,
    planModes,
    editMode,
    unaskedModes: new Map([
      ['acceptEdits', 'accepts edits'],
      ['auto', 'auto mode'],
      ['dontAsk', 'never asks'],
      ['bypassPermissions', 'skips permissions'],
    ]),
    worktreeAt(directory) {
      const [worktree, root] = /^(\/.+?)\/\.claude\/worktrees\/[^/]+/.exec(directory) ?? [];
      return root && worktree ? { root, worktree } : undefined;
    },
    model: {
      provider: 'anthropic',
      window: (model, tokens) =>
        tokens > USUAL_WINDOW || model?.endsWith('[1m]') ? Math.max(LARGE_WINDOW, tokens) : USUAL_WINDOW,
    },
  };
}
