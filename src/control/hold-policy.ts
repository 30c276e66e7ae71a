// Which requests can be held without the user at the terminal noticing.
import { readFileSync } from 'node:fs';
import { eventNamed } from '../catalogue.ts';
import { isDelegation } from '../events/tools.ts';
import { ourHandlersIn } from '../install/settings-text.ts';
import type { Paths } from '../paths.ts';
import { hasNoTerminal } from '../state/action.ts';
import { openCalls } from '../state/activity.ts';
import type { Request, Session } from '../state/session.ts';
import { versionAtLeast } from '../text.ts';

// The oldest version that is known to put `agent_id` on a subagent's hooks.
const MARKS_SUBAGENTS = '2.1.112';

/** Whether holding may keep the dialog off the screen, or delay the automatic denial of a run with no terminal. */
export function mayHideDialog(session: Session, request: Request, hasRecentHooks: boolean): boolean {
  if (hasNoTerminal(session)) return true;
  if (request.subagentId !== null) return !isInForeground(session, request.subagentId);
  const { version, unattended } = session.attributes;
  // `prompt_id`, and saying whether anyone is at the terminal, both came later than `agent_id`.
  if (request.turnId !== null || unattended !== undefined) return false;
  return version === undefined ? !hasRecentHooks : !versionAtLeast(version, MARKS_SUBAGENTS);
}

/** An old version runs no hook at all from settings that name an event which it does not know. */
export function hooksNeedRecentVersion({ claudeSettings }: Paths): boolean {
  try {
    const installed = ourHandlersIn(readFileSync(claudeSettings, 'utf8'));
    return installed.some(({ event }) => versionAtLeast(eventNamed(event)?.since ?? '0', MARKS_SUBAGENTS));
  } catch {
    return false;
  }
}

/** The call that starts a foreground subagent stays open for as long as the subagent runs. */
function isInForeground(session: Session, subagentId: string): boolean {
  const subagent = session.subagents.find(({ id }) => id === subagentId);
  if (!subagent || subagent.background) return false;
  return openCalls(session).some((call) => isDelegation(call.tool) && call.subagentId === null);
}
