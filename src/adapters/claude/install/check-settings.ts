// Faults in Claude Code's settings that stop all hooks, ours too, whoever put them there.

import { join } from 'node:path';
import { readIfThere } from '../../../lib/files.ts';
import { isObject, kindOf, objectOf, objectsOf, parseObject, textOf } from '../../../lib/json.ts';
import { oneLine, versionAtLeast } from '../../../lib/text.ts';
import { type Finding, failure, ok, warning } from '../../finding.ts';
import { isOurs } from '../../hook-files/settings-text.ts';
import { eventNamed } from '../hooks/catalogue.ts';
import type { ClaudePaths } from '../paths.ts';

// The events of Claude Code 2.1.358 that Headspace leaves alone. A later version may have more.
const NEWEST_KNOWN = '2.1.358';
const OTHER_EVENTS = [
  'DirectoryAdded',
  'FileChanged',
  'InstructionsLoaded',
  'MessageDisplay',
  'PostModelSwitch',
  'PreModelSwitch',
  'PreSkillShellCommand',
  'Setup',
  'UserPromptExpansion',
  'WorktreeCreate',
  'WorktreeRemove',
];
const REQUIRED_BY_TYPE = new Map([
  ['command', 'command'],
  ['prompt', 'prompt'],
  ['agent', 'prompt'],
  ['http', 'url'],
]);

/** `text` has passed the installer's own check. `project` is the folder whose settings may override it. */
export function checkSettings(
  paths: ClaudePaths,
  text: string,
  version: string | undefined,
  project: string,
): Finding[] {
  const file = paths.settingsFile;
  const findings = Object.entries(objectOf(parseObject(text)?.hooks)).flatMap(([event, groups]) => [
    ...checkEventName(file, event, groups, version),
    ...faultsInGroups(`hooks.${oneLine(event)}`, groups).map((fault) =>
      failure(`${file}: ${fault}`, 'Fix or remove that entry. With it, Claude Code may skip the whole file.'),
    ),
  ]);
  const layers = new Set([
    file,
    ...['settings.json', 'settings.local.json'].map((name) => join(project, '.claude', name)),
  ]);
  const switchIn = (layer: string): unknown => parseObject(readIfThere(layer)?.toString() ?? '')?.disableAllHooks;
  // A later file overrides an earlier one.
  const deciding = [...layers].findLast((layer) => typeof switchIn(layer) === 'boolean');
  if (deciding && switchIn(deciding))
    findings.push(failure(`${deciding} has "disableAllHooks": true, so no hook runs`, 'Take that line out.'));
  else if (switchIn(file) === true)
    findings.push(
      warning(`${file} has "disableAllHooks": true, which only this project overrides`, 'Take that line out.'),
    );
  return findings.length > 0 ? findings : [ok(`${file} is sound`)];
}

function checkEventName(file: string, event: string, groups: unknown, version: string | undefined): Finding[] {
  const since = eventNamed(event)?.since;
  // Handlers of ours that are too new are the handler check's to report.
  const isAllOurs =
    objectsOf(groups).length > 0 && objectsOf(groups).every(({ hooks }) => objectsOf(hooks).every(isOurs));
  if (OTHER_EVENTS.includes(event) || (since && (isAllOurs || !version || versionAtLeast(version, since)))) return [];
  const isCertain = version !== undefined && versionAtLeast(NEWEST_KNOWN, version);
  const text = `${file}: "${oneLine(event)}" is not an event that Claude Code ${isCertain ? version : NEWEST_KNOWN} knows`;
  const remedy =
    'Correct or remove it. An unknown event opens a dialog at each start, and before 2.1.101 voids the file.';
  return [(isCertain ? failure : warning)(text, remedy)];
}

function faultsInGroups(key: string, groups: unknown): string[] {
  return (Array.isArray(groups) ? groups : []).flatMap((group: unknown, index) => {
    const at = `${key}[${index}]`;
    if (!isObject(group)) return `${at}: expected an object, got ${kindOf(group)}`;
    const { matcher = '', hooks } = group;
    if (typeof matcher !== 'string') return `${at}.matcher: expected a string, got ${kindOf(matcher)}`;
    if (!Array.isArray(hooks)) return `${at}.hooks: expected an array of handlers, got ${kindOf(hooks)}`;
    return hooks.flatMap((handler, inner) => faultInHandler(`${at}.hooks[${inner}]`, handler) ?? []);
  });
}

function faultInHandler(at: string, handler: unknown): string | undefined {
  if (!isObject(handler)) return `${at}: expected an object, got ${kindOf(handler)}`;
  const { type, timeout = 1 } = handler;
  if (typeof type !== 'string') return `${at}.type: expected a string such as "command", got ${kindOf(type)}`;
  const required = REQUIRED_BY_TYPE.get(type);
  if (required && !textOf(handler[required]))
    return `${at}.${required}: expected text, got ${kindOf(handler[required])}`;
  return typeof timeout === 'number' && timeout > 0 ? undefined : `${at}.timeout: expected a number of seconds above 0`;
}
