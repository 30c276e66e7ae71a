// What the daemon asks of the user, and the replies that it takes.

import { digest } from '../../../lib/digest.ts';
import { HttpError } from '../../../lib/errors.ts';
import { type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { sanitize } from '../../../lib/sanitize.ts';
import { oneLine } from '../../../lib/text.ts';
import type { Answer } from '../../../state/action.ts';
import type { WaitingReason } from '../../../state/session.ts';
import type { Request } from '../../../state/working-state.ts';
import { Events, type Logged } from '../../events.ts';
import { choicesFor } from '../../questions.ts';
import { callInItem, callOf, EVENT_NAMES, PATCH_TOOL, QUESTION_TOOL, SHELL_TOOL } from '../tools.ts';
import type { Incoming } from './connection.ts';

interface Asked {
  reason: WaitingReason;
  tool: string | null;
  input: JsonObject;
  /** The decisions that would keep it from being asked again. */
  always?: unknown[];
  /** Its reply's form is known, and all that it would allow can be shown. */
  isAnswerable: boolean;
}

const events = new Events(EVENT_NAMES);

/** Undefined for a request that is meant for a program. `item` is the one that it names, if that is known. */
export function requestFrom(
  { id: rpcId, method, params }: Incoming,
  item: JsonObject | undefined,
  sessionFolder: string | undefined,
): { id: string; event: Logged; isAnswerable: boolean } | undefined {
  const asked = askedBy(method, params, item, sessionFolder);
  if (!asked) return undefined;
  const { reason, tool, input, always = [] } = asked;

  const masked = sanitize(input);
  // The daemon repeats an open request to a new subscriber, as after our restart.
  const id = digest([params.threadId, params.turnId, params.itemId, rpcId]).replace(/\W/g, '');
  const subject =
    callOf({ id, tool: tool ?? '', input: masked }).subject || oneLine(textOf(masked.justification) ?? '');
  const fingerprint = textOf(params.approvalId) ?? textOf(params.itemId) ?? id;
  const event = events.request({ id, reason, tool, subject, fingerprint, selectedIndex: null }, masked);
  event.exact = { input, grants: always.slice(0, 1).map((decision) => ({ decision })) };
  return { id, event, isAnswerable: asked.isAnswerable };
}

function askedBy(method: string, params: JsonObject, item?: JsonObject, sessionFolder?: string): Asked | undefined {
  const told = (fields: JsonObject): JsonObject =>
    Object.fromEntries(
      Object.entries({ ...fields, justification: params.reason }).filter(([, value]) => value != null),
    );
  switch (method) {
    case 'item/commandExecution/requestApproval': {
      const { command: cmd, cwd, kind, networkApprovalContext: network, additionalPermissions: permissions } = params;
      const offered = Array.isArray(params.availableDecisions) ? params.availableDecisions : ['accept'];
      const workdir = cwd === sessionFolder ? undefined : cwd;
      return {
        reason: 'permission_prompt',
        tool: SHELL_TOOL,
        input: told({ cmd, workdir, network, permissions, kind: kind === 'command' ? undefined : kind }),
        always: offered.filter((it) => it === 'acceptForSession' || objectOf(it).acceptWithExecpolicyAmendment),
        isAnswerable: offered.includes('accept') && Boolean(cmd ?? network),
      };
    }
    case 'item/fileChange/requestApproval': {
      const changes = item && callInItem(item)?.input.changes;
      const input = told({ changes, may_write_under: params.grantRoot });
      const isAnswerable = objectsOf(changes).length > 0;
      return { reason: 'permission_prompt', tool: PATCH_TOOL, input, always: ['acceptForSession'], isAnswerable };
    }
    case 'item/tool/requestUserInput': {
      const questions = objectsOf(params.questions);
      // An answer is logged, and a secret must not be.
      const isAnswerable = questions.length > 0 && !questions.some(({ isSecret }) => isSecret);
      return { reason: 'askUserQuestion', tool: QUESTION_TOOL, input: { questions }, isAnswerable };
    }
    case 'item/permissions/requestApproval': {
      const input = told({ permissions: params.permissions });
      return { reason: 'permission_prompt', tool: 'request_permissions', input, isAnswerable: false };
    }
    case 'mcpServer/elicitation/request': {
      const input = told({ server: params.serverName, message: params.message, url: params.url });
      return { reason: 'elicitation', tool: null, input, isAnswerable: false };
    }
    default:
      return undefined;
  }
}

/** Throws a 400 if the answer does not fit the request. */
export function replyFor({ reason, input, grants: [grant] }: Request, { decision, answers }: Answer): JsonObject {
  if (answers && reason !== 'askUserQuestion') throw new HttpError(400, 'answers: this request is not a question');
  if (decision === 'allow_always') {
    if (grant) return { decision: grant.decision };
    throw new HttpError(400, 'decision: expected "allow" or "deny", since this request has nothing to always allow');
  }
  if (reason !== 'askUserQuestion') return { decision: decision === 'allow' ? 'accept' : 'decline' };
  const chosen = decision === 'deny' ? [] : choicesFor(objectsOf(input.questions), answers);
  return { answers: Object.fromEntries(chosen.map(([{ id }, all]) => [id, { answers: all }])) };
}
