// The handlers that go into Claude Code's settings, derived from the catalogue.

import { objectOf, textOf } from '../../../lib/json.ts';
import { versionAtLeast } from '../../../lib/text.ts';
import { CATALOGUE, type HookEvent } from '../hooks/catalogue.ts';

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

/** The script as docs/claude-code-hooks-settings.json names it, for an install by hand. */
export const MANUAL_SCRIPT = '"$HOME/.claude/hooks/notify-headspace.sh"';

// Earlier versions print a line for each asynchronous hook.
const QUIET_ASYNC_SINCE = '2.1.75';
const USUAL_TIMEOUT = 5;
const HOLD_TIMEOUT = 86_400;

/** `script` is the script's path as the shell is to read it. An event that a version does not know stops it from starting. */
export function handlersFor(script: string, version: string): Handlers {
  const handlerOf = ({ slug, delivery }: HookEvent): Handler => ({
    type: 'command',
    // Reading the script with `.` costs a quarter less than running it. The rest runs only if it is missing: an exit
    // with 2 would block, and input that is left unread shows as an error.
    command: `[ -x ${script} ] && set -- ${slug} && . ${script}; cat >/dev/null; exit 0`,
    timeout: delivery === 'hold' ? HOLD_TIMEOUT : USUAL_TIMEOUT,
    ...(delivery === 'outbox' && versionAtLeast(version, QUIET_ASYNC_SINCE) && { async: true }),
  });
  const known = CATALOGUE.filter(({ since }) => versionAtLeast(version, since));
  return new Map(known.map((event) => [event.name, handlerOf(event)]));
}

/** A handler is ours if it runs our script, from whichever folder: a home may have moved since. */
export const isOurs = (handler: unknown): boolean =>
  /\/notify-headspace\.sh(?:['"\s;]|$)/.test(textOf(objectOf(handler).command) ?? '');
