// Which requests can be held without the user at the terminal noticing.
import { isDelegation } from '../events/tools.ts';
import { hasNoTerminal } from '../state/action.ts';
import { openCalls } from '../state/activity.ts';
import type { Request, Session } from '../state/session.ts';
import { versionAtLeast } from '../text.ts';

// The oldest version that is known to put `agent_id` on a subagent's hooks.
const MARKS_SUBAGENTS = '2.1.112';

/** Whether holding may keep the dialog off the screen, or delay the automatic denial of a run with no terminal. */
export function mayHideDialog(session: Session, request: Request): boolean {
  if (hasNoTerminal(session)) return true;
  return request.subagentId === null ? !marksSubagents(session, request) : !isInForeground(session, request.subagentId);
}

/** `prompt_id` came later than `agent_id`, so a request with one is proof enough. */
const marksSubagents = ({ attributes: { version } }: Session, { turnId }: Request): boolean =>
  turnId !== null || (version !== undefined && versionAtLeast(version, MARKS_SUBAGENTS));

/** The call that starts a foreground subagent stays open for as long as the subagent runs. */
function isInForeground(session: Session, subagentId: string): boolean {
  const subagent = session.subagents.find(({ id }) => id === subagentId);
  if (!subagent || subagent.background) return false;
  return openCalls(session).some((call) => isDelegation(call.tool) && call.subagentId === null);
}
