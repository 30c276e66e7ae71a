// The handlers that go into Claude Code's settings, derived from the catalogue.

import { type JsonObject, textOf } from '../../../lib/json.ts';
import { shellQuote } from '../../../lib/shell.ts';
import { versionAtLeast } from '../../../lib/text.ts';
import { CATALOGUE, type HookEvent } from '../hooks/catalogue.ts';
import type { ClaudePaths } from '../paths.ts';

interface Handler {
  type: 'command';
  command: string;
  /** Seconds. */
  timeout: number;
  async?: true;
}

/** By event name. */
export type Handlers = Map<string, Handler>;

/** What is installed for when Claude Code's version is unknown: the first with permission requests. */
export const ASSUMED_VERSION = '2.0.45';

/** Finds the script in any home, so that one settings file can serve several, as from a repository of dotfiles. */
// biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands it
export const FIND_SCRIPT = 's="${CLAUDE_CONFIG_DIR:-$HOME/.claude}/hooks/notify-headspace.sh"';

// Earlier versions print a line for each asynchronous hook.
const QUIET_ASYNC_SINCE = '2.1.75';
const USUAL_TIMEOUT = 5;
const HOLD_TIMEOUT = 86_400;

/**
 * How a handler finds the script: as above, or else by its whole path, since Claude Code's environment may differ from ours.
 * The path in handlers that are there already stays, so that two homes do not take turns rewriting the file.
 */
export function scriptFinder({ installedScript }: ClaudePaths, present: { handler: JsonObject }[]): string {
  const finders = present.map(
    ({ handler }) => /^(.*); \[ -x "\$s" \] && set -- /s.exec(textOf(handler.command) ?? '')?.[1],
  );
  const own = `${FIND_SCRIPT}; [ -x "$s" ] || s=${shellQuote(installedScript)}`;
  return (
    finders.find((finder) => finder === FIND_SCRIPT || finder?.startsWith(`${FIND_SCRIPT}; [ -x "$s" ] || s='/`)) ?? own
  );
}

/** A handler of the first release in today's form, given the ways in which it could name a script that is still right. */
export function upToDate(handler: JsonObject, finder: string, formerWords: string[]): JsonObject {
  const [, word = '', slug] =
    /^\[ -x (.+) \] && set -- ([a-z-]+) && \. \1; cat >\/dev\/null; exit 0$/s.exec(textOf(handler.command) ?? '') ?? [];
  return slug && formerWords.includes(word) ? { ...handler, command: commandFor(finder, slug) } : handler;
}

// Reading the script with `.` costs a quarter less than running it. The rest runs only if it is missing: an exit
// with 2 would block, and input that is left unread shows as an error.
const commandFor = (finder: string, slug: string): string =>
  `${finder}; [ -x "$s" ] && set -- ${slug} && . "$s"; cat >/dev/null; exit 0`;

/** An event that a version does not know stops it from starting. */
export function handlersFor(finder: string, version: string): Handlers {
  const handlerOf = ({ slug, delivery }: HookEvent): Handler => ({
    type: 'command',
    command: commandFor(finder, slug),
    timeout: delivery === 'hold' ? HOLD_TIMEOUT : USUAL_TIMEOUT,
    ...(delivery === 'outbox' && versionAtLeast(version, QUIET_ASYNC_SINCE) && { async: true }),
  });
  const known = CATALOGUE.filter(({ since }) => versionAtLeast(version, since));
  return new Map(known.map((event) => [event.name, handlerOf(event)]));
}
