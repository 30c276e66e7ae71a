import { commandLine } from '../../../config/command-line.ts';
import type { Environment } from '../../../config/paths.ts';
import { orAbsent, statOf } from '../../../lib/files.ts';
import { textOf } from '../../../lib/json.ts';
import { shellQuote, shellWord } from '../../../lib/shell.ts';
import type { HookSetup } from '../../adapter.ts';
import { attempt, type Finding, ok, warning } from '../../finding.ts';
import { checkScript } from '../../hook-files/install.ts';
import { installedScript } from '../../hook-files/script.ts';
import { readSettings } from '../../hook-files/settings-file.ts';
import { installedHandlers } from '../../hook-files/settings-text.ts';
import { ClaudeFolders } from '../folders.ts';
import { type ClaudePaths, claudePaths } from '../paths.ts';
import { checkHandlers, checkVersion } from './check-handlers.ts';
import { checkSettings } from './check-settings.ts';
import { claudeVersion } from './claude-version.ts';
import { checkMod } from './mod.ts';

export async function check(
  env: Environment,
  project: string,
  { mod }: { mod: boolean },
): ReturnType<HookSetup['check']> {
  const version = await claudeVersion(env);
  const [own = claudePaths(env), ...others] = new ClaudeFolders(env).all();
  // A user may keep all their sessions in other folders than the one that this shell names.
  const folders =
    others.length > 0 && installedHandlers(own).length === 0 && !statOf(own.installedScript)
      ? others
      : [own, ...others];
  const [paths = own] = folders;
  const findings = [
    checkVersion(version),
    ...folders.flatMap((folder) => {
      const look = (): Finding[] => [
        ...checkFolder(folder, version, project),
        ...attempt(`Remove it, and run "${commandLine('install-hooks')}".`, () =>
          checkMod(folder, env, { version, mod }),
        ),
      ];
      return folder === own ? look() : checkOtherFolder(folder, look);
    }),
  ];
  const command = textOf(installedHandlers(paths).find(({ event }) => event === 'Notification')?.handler.command);
  const isScriptReadable = statOf(paths.installedScript)?.isFile();
  return {
    findings,
    command: command && (paths === own ? command : `CLAUDE_CONFIG_DIR=${shellQuote(paths.claude)}; ${command}`),
    autostart: Boolean(isScriptReadable && orAbsent(() => installedScript(paths))?.autostart),
  };
}

/** One that this shell's environment does not name, so that each finding has to. */
function checkOtherFolder(paths: ClaudePaths, look: () => Finding[]): Finding[] {
  const gone = warning('It is not there now', `If it is gone for good, run "${commandLine('uninstall-hooks')}".`);
  return (statOf(paths.claude) ? look() : [gone]).map((finding) => {
    const text = finding.text.includes(paths.claude) ? finding.text : `${paths.claude}: ${finding.text}`;
    const command = `"CLAUDE_CONFIG_DIR=${shellWord(paths.claude)} ${commandLine('')}`;
    return finding.level === 'ok'
      ? ok(text)
      : { ...finding, text, remedy: finding.remedy.replace(`"${commandLine('')}`, () => command) };
  });
}

function checkFolder(paths: ClaudePaths, version: string | undefined, project: string): Finding[] {
  return [
    ...attempt('Fix the file. Until then Claude Code may skip it, hooks and all.', () => {
      const settings = readSettings(paths) ?? '';
      return [...checkSettings(paths, settings, version, project), checkHandlers(paths, settings, version)];
    }),
    ...attempt(`Remove it, and run "${commandLine('install-hooks')}".`, () => [checkScript(paths)]),
  ];
}
