// Puts our handlers into the text of a settings file, and takes them out. All else in it stays byte for byte.

import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { type JsonObject, objectOf, parseObject, withoutBom } from '../../../lib/json.ts';
import { append, type JsonPath, remove, replace } from '../../../lib/json-edit.ts';
import type { ClaudePaths } from '../paths.ts';
import { isOurs } from './handlers.ts';

export interface Installed {
  event: string;
  handler: JsonObject;
  path: JsonPath;
  /** Its group has a matcher, and so it misses events. */
  narrowed: boolean;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const hooksIn = (text: string): JsonObject => objectOf(parseObject(text)?.hooks);

export function ourHandlersIn(text: string): Installed[] {
  return Object.entries(hooksIn(text)).flatMap(([event, groups]) =>
    listOf(groups).flatMap((group, groupIndex) => {
      const { hooks, matcher = '' } = objectOf(group);
      const narrowed = matcher !== '' && matcher !== '*';
      return listOf(hooks).flatMap((handler, index) =>
        isOurs(handler)
          ? { event, handler: objectOf(handler), path: ['hooks', event, groupIndex, 'hooks', index], narrowed }
          : [],
      );
    }),
  );
}

/** The text with exactly these handlers of ours, one an event. It is returned as it came if it has them already. */
export function withHandlers(original: string, wanted: Map<string, object>): string {
  let text = withoutBom(original);
  const mark = original.slice(0, original.length - text.length);
  if (text.trim() === '' && wanted.size > 0) text = '{}\n';
  const found = ourHandlersIn(text);
  const keptFor = (event: string): Installed | undefined =>
    found.find((installed) => installed.event === event && !installed.narrowed);
  // From the end, so that no edit moves what a later one names.
  for (const installed of found.toReversed()) {
    const handler = installed === keptFor(installed.event) ? wanted.get(installed.event) : undefined;
    if (!handler) text = removeHandler(text, installed.path);
    else if (!isDeepStrictEqual(installed.handler, handler)) text = replace(text, installed.path, handler);
  }
  for (const [event, handler] of wanted) if (!keptFor(event)) text = addHandler(text, event, handler);
  return mark + text;
}

export const withoutHandlers = (text: string): string => withHandlers(text, new Map());

function addHandler(text: string, event: string, handler: object): string {
  const group = { hooks: [handler] };
  if (parseObject(text)?.hooks === undefined) return append(text, [], { [event]: [group] }, 'hooks');
  if (hooksIn(text)[event] === undefined) return append(text, ['hooks'], [group], event);
  return append(text, ['hooks', event], group);
}

/** Its group, its event and "hooks" go with it, as far as it was all that they held. */
function removeHandler(text: string, path: JsonPath): string {
  const [, event = '', groupIndex = 0] = path;
  const hooks = hooksIn(text);
  const groups = listOf(hooks[event]);
  if (listOf(objectOf(groups[Number(groupIndex)]).hooks).length > 1) return remove(text, path);
  if (groups.length > 1) return remove(text, ['hooks', event, groupIndex]);
  return remove(text, Object.keys(hooks).length > 1 ? ['hooks', event] : ['hooks']);
}

/** Our handlers in Claude Code's settings; none if those cannot be read. */
export function installedHandlers({ claudeSettings }: ClaudePaths): Installed[] {
  try {
    return ourHandlersIn(readFileSync(claudeSettings, 'utf8'));
  } catch {
    return [];
  }
}
