// From the user's answer to what the PermissionRequest hook prints.

import { join, resolve } from 'node:path';
import { HttpError } from '../../../lib/errors.ts';
import { type JsonObject, objectsOf } from '../../../lib/json.ts';
import type { Answer } from '../../../state/action.ts';
import type { Request, SessionState } from '../../../state/working-state.ts';
import { choicesFor } from '../../questions.ts';
import { editOf } from '../diff.ts';

/** The terminal offers auto and bypass mode only where they are allowed, which we know of a session that was in one. */
export function planModes({ attributes: { modeBeforePlan = 'default' } }: SessionState): string[] {
  const before = ['acceptEdits', 'auto', 'bypassPermissions'].filter((mode) => mode === modeBeforePlan);
  return [...new Set([...before, 'default', 'acceptEdits'])];
}

/** That mode covers only the session's folder, and would end any other mode than the one that asks. */
export function editMode({ attributes }: SessionState, { tool, input, subagentId }: Request): string | undefined {
  const { cwd, permissionMode = 'default' } = attributes;
  const path = editOf(tool ?? '', input)?.path;
  const isInside = cwd && path && resolve(cwd, path).startsWith(join(cwd, '/'));
  return isInside && permissionMode === 'default' && subagentId === null ? 'acceptEdits' : undefined;
}

/** Throws a 400 if the answer does not fit the request. */
export const hookOutputFor = (request: Request, answer: Answer): JsonObject => ({
  hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: decisionFor(request, answer) },
});

function decisionFor(request: Request, { decision, message, answers, permission_mode: mode }: Answer): JsonObject {
  const { reason, input } = request;
  if (decision === 'deny') return { behavior: 'deny', message: message?.trim() || defaultDenial(request) };
  if (message?.trim()) throw new HttpError(400, 'message: Claude Code passes a message on only with "deny"');
  if (answers && reason !== 'askUserQuestion') throw new HttpError(400, 'answers: this request is not a question');
  if (decision === 'allow_always') {
    const grants = reason === 'permission_prompt' ? request.grants : [];
    if (grants.length > 0) return { behavior: 'allow', updatedPermissions: grants };
    throw new HttpError(400, 'decision: expected "allow" or "deny", since this request has nothing to always allow');
  }
  // With no mode named, the one that follows a plan can be `auto`, which asks for nothing.
  const updatedPermissions = [{ type: 'setMode', mode: mode ?? 'default', destination: 'session' }];
  if (reason === 'plan_approval') return { behavior: 'allow', updatedInput: input, updatedPermissions };
  if (reason !== 'askUserQuestion') return { behavior: 'allow', ...(mode && { updatedPermissions }) };
  const chosen = choicesFor(objectsOf(input.questions), answers).map(([{ question }, all]) => [
    question,
    all.join(', '),
  ]);
  return { behavior: 'allow', updatedInput: { ...input, answers: Object.fromEntries(chosen) } };
}

function defaultDenial({ reason }: Request): string {
  if (reason === 'plan_approval') return 'The user did not approve this plan. Keep planning.';
  return reason === 'askUserQuestion' ? 'The user declined to answer.' : 'The user denied this request.';
}
