// Puts our handlers into the text of a settings file, and takes them out. All else in it stays byte for byte.

import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { stripComments } from 'jsonc-parser';
import { type JsonObject, objectOf, parseObject, textOf, withoutBom } from '../../lib/json.ts';
import { append, type JsonPath, remove, replace } from '../../lib/json-edit.ts';
import type { HookPaths } from './paths.ts';

export interface Installed {
  event: string;
  handler: JsonObject;
  path: JsonPath;
  /** Its group has a matcher, and so it misses events. */
  narrowed: boolean;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const settingsIn = (text: string): JsonObject => parseObject(stripComments(withoutBom(text), ' ')) ?? {};
const hooksIn = (text: string): JsonObject => objectOf(settingsIn(text).hooks);

/** A handler is ours if it runs our script, from whichever folder: a home may have moved since. */
export const isOurs = (handler: unknown): boolean =>
  /\/notify-headspace\.sh(?:['"\s;]|$)/.test(textOf(objectOf(handler).command) ?? '');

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
  if (stripComments(text, ' ').trim() === '' && wanted.size > 0) text = `${text.trim() && `${text.trim()}\n`}{}\n`;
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
  if (settingsIn(text).hooks === undefined) return append(text, [], { [event]: [group] }, 'hooks');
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

/** Our handlers in a CLI's settings; none if it cannot read those. */
export function installedHandlers({ settingsFile, allowsComments }: HookPaths): Installed[] {
  try {
    const text = readFileSync(settingsFile, 'utf8');
    return allowsComments || parseObject(text) ? ourHandlersIn(text) : [];
  } catch {
    return [];
  }
}
