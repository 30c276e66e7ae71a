import { isDeepStrictEqual } from 'node:util';
import { orAbsent } from '../../lib/files.ts';
import { objectOf } from '../../lib/json.ts';
import { shellQuote } from '../../lib/shell.ts';
import type { HookSetup, InstallOptions } from '../adapter.ts';
import { attempt, type Finding, failure, ok, warning } from '../finding.ts';
import { checkScript, installFiles, reinstall, type Say } from '../hook-files/install.ts';
import { installedScript } from '../hook-files/script.ts';
import { readSettings } from '../hook-files/settings-file.ts';
import { ourHandlersIn, settingsIn } from '../hook-files/settings-text.ts';
import { HOOKS } from './hooks.ts';
import type { GeminiPaths } from './paths.ts';

// The terminal shows it while a hook runs, and "/hooks disable" takes it.
const HANDLER_NAME = 'Headspace';
const TIMEOUT_MS = 5000;

/**
 * Gemini CLI shows whatever a hook prints, and takes an exit with 2 or 127 for an order to block.
 * It also fills in variables by itself, so the command has none.
 */
function handlersFor({ installedScript: path }: GeminiPaths): Map<string, object> {
  const script = shellQuote(path).replaceAll('$', () => "$''");
  const commandFor = (slug: string): string =>
    `exec >/dev/null 2>&1; [ -x ${script} ] && set -- ${slug} && . ${script}; cat; exit 0`;
  return new Map(
    HOOKS.map(({ name, slug }) => [
      name,
      { name: HANDLER_NAME, type: 'command', command: commandFor(slug), timeout: TIMEOUT_MS },
    ]),
  );
}

function whyOff(settings: string): string | undefined {
  const { enabled, disabled } = objectOf(settingsIn(settings).hooksConfig);
  if (enabled === false) return '"hooksConfig.enabled" is false';
  return Array.isArray(disabled) && disabled.includes(HANDLER_NAME)
    ? `"hooksConfig.disabled" has "${HANDLER_NAME}"`
    : undefined;
}

export function install(paths: GeminiPaths, options: InstallOptions, say: Say): void {
  const wanted = { handlers: () => handlersFor(paths), events: (count: number) => `${count} events of Gemini CLI` };
  const off = whyOff(installFiles(paths, wanted, options, say));
  if (off) say(`In these settings ${off}, so no hook of Headspace's runs until you change that.`);
  say('Gemini CLI reads its hooks when it starts, and runs none in a folder that it does not trust.');
}

export function check(paths: GeminiPaths): Awaited<ReturnType<HookSetup['check']>> {
  const findings = attempt('Fix the file. Until then Gemini CLI does not start.', (): Finding[] => {
    const settings = readSettings(paths) ?? '';
    const [ours, wanted, off] = [ourHandlersIn(settings), handlersFor(paths), whyOff(settings)];
    if (ours.length === 0)
      return [
        warning("Headspace's hooks are not installed in Gemini CLI, so its permissions go unseen", reinstall(paths)),
      ];
    const isCurrent =
      ours.length === wanted.size &&
      ours.every(({ event, handler, narrowed }) => !narrowed && isDeepStrictEqual(handler, wanted.get(event)));
    return [
      isCurrent
        ? ok(`${ours.length} handlers are installed in Gemini CLI`)
        : failure("Gemini CLI's handlers are incomplete, out of date or edited", reinstall(paths)),
      checkScript(paths),
      ...(off ? [failure(`In ${paths.settingsFile} ${off}, so no hook runs`, 'Change that.')] : []),
    ];
  });
  return { findings, autostart: orAbsent(() => installedScript(paths))?.autostart ?? false };
}
