import { versionAtLeast } from '../../../lib/text.ts';
import { hasNoTerminal } from '../../../state/action.ts';
import { openCalls } from '../../../state/activity.ts';
import type { Request, SessionState } from '../../../state/working-state.ts';
import { installedHandlers } from '../../hook-files/settings-text.ts';
import type { ClaudePaths } from '../paths.ts';
import { eventNamed } from './catalogue.ts';

// The oldest version that is known to put `agent_id` on a subagent's hooks.
const MARKS_SUBAGENTS = '2.1.112';

/** Whether holding may keep the dialog off the screen, or delay the automatic denial of a run with no terminal. */
export function mayHideDialog(session: SessionState, request: Request, hasRecentHooks: () => boolean): boolean {
  if (hasNoTerminal(session)) return true;
  if (request.subagentId !== null) return !isInForeground(session, request.subagentId);
  const { version, headless } = session.attributes;
  // `prompt_id`, and saying whether anyone is at the terminal, both came later than `agent_id`.
  if (request.turnId !== null || headless !== undefined) return false;
  return version === undefined ? !hasRecentHooks() : !versionAtLeast(version, MARKS_SUBAGENTS);
}

/** An old version runs no hook at all from settings that name an event which it does not know. */
export const hooksNeedRecentVersion = (paths: ClaudePaths): boolean =>
  installedHandlers(paths).some(({ event }) => versionAtLeast(eventNamed(event)?.since ?? '0', MARKS_SUBAGENTS));

/** The call that starts a foreground subagent stays open for as long as the subagent runs. */
function isInForeground(session: SessionState, subagentId: string): boolean {
  const subagent = session.subagents.find(({ id }) => id === subagentId);
  if (!subagent || subagent.background) return false;
  return openCalls(session).some((call) => call.category === 'delegate' && call.subagentId === null);
}
