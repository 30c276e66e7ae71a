import type { Environment } from '../../../config/paths.ts';
import { orAbsent, statOf } from '../../../lib/files.ts';
import { textOf } from '../../../lib/json.ts';
import type { HookSetup } from '../../adapter.ts';
import { attempt } from '../../finding.ts';
import { claudePaths } from '../paths.ts';
import { checkHandlers, checkScript, checkVersion } from './check-handlers.ts';
import { checkSettings } from './check-settings.ts';
import { claudeVersion } from './claude-version.ts';
import { installedScript } from './script.ts';
import { readSettings } from './settings-file.ts';
import { installedHandlers } from './settings-text.ts';

export async function check(env: Environment, project: string): ReturnType<HookSetup['check']> {
  const paths = claudePaths(env);
  const version = await claudeVersion(env);
  const findings = [
    checkVersion(version),
    ...attempt('Fix the file. Until then Claude Code may skip it, hooks and all.', () => {
      const settings = readSettings(paths) ?? '';
      return [...checkSettings(paths, settings, version, project), checkHandlers(paths, settings, version)];
    }),
    ...attempt('Remove it, and run "headspace install-hooks".', () => [checkScript(paths)]),
  ];
  const command = textOf(installedHandlers(paths).find(({ event }) => event === 'Notification')?.handler.command);
  const isScriptReadable = statOf(paths.installedScript)?.isFile();
  return {
    findings,
    command,
    autostart: Boolean(isScriptReadable && orAbsent(() => installedScript(paths))?.autostart),
  };
}
