// From the user's answer to what the PermissionRequest hook prints.
import { HttpError } from '../../../lib/errors.ts';
import { type JsonObject, objectsOf } from '../../../lib/json.ts';
import { oneLine } from '../../../lib/text.ts';
import type { Answer } from '../../../state/action.ts';
import type { Request } from '../../../state/working-state.ts';

// Without this, the mode that follows a plan can be `auto`, which asks for nothing.
const ASK_AS_USUAL = { type: 'setMode', mode: 'default', destination: 'session' };

/** Throws a 400 if the answer does not fit the request. */
export const hookOutputFor = (request: Request, answer: Answer): JsonObject => ({
  hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: decisionFor(request, answer) },
});

function decisionFor(request: Request, { decision, message, answers }: Answer): JsonObject {
  const { reason, input } = request;
  if (decision === 'deny') return { behavior: 'deny', message: message?.trim() || defaultDenial(request) };
  if (message?.trim()) throw new HttpError(400, 'message: Claude Code passes a message on only with "deny"');
  if (answers && reason !== 'askUserQuestion') throw new HttpError(400, 'answers: this request is not a question');
  if (decision === 'allow_always') {
    const grants = reason === 'permission_prompt' ? request.grants : [];
    if (grants.length > 0) return { behavior: 'allow', updatedPermissions: grants };
    throw new HttpError(400, 'decision: expected "allow" or "deny", since this request has nothing to always allow');
  }
  if (reason === 'plan_approval') return { behavior: 'allow', updatedInput: input, updatedPermissions: [ASK_AS_USUAL] };
  if (reason !== 'askUserQuestion') return { behavior: 'allow' };
  return { behavior: 'allow', updatedInput: { ...input, answers: answersTo(objectsOf(input.questions), answers) } };
}

function defaultDenial({ reason }: Request): string {
  if (reason === 'plan_approval') return 'The user did not approve this plan. Keep planning.';
  return reason === 'askUserQuestion' ? 'The user declined to answer.' : 'The user denied this request.';
}

function answersTo(questions: JsonObject[], answers: Answer['answers'] = {}): Record<string, string> {
  const given = new Map(Object.entries(answers));
  const stray = [...given.keys()].find((text) => !questions.some(({ question }) => question === text));
  if (stray !== undefined) throw new HttpError(400, `answers: "${oneLine(stray)}" is not one of the questions`);
  return Object.fromEntries(
    questions.map(({ question, multiSelect }) => {
      const text = String(question);
      const choices = [given.get(text) ?? []].flat().filter((choice) => choice.trim() !== '');
      if (choices.length === 0) throw new HttpError(400, `answers: expected an answer to "${oneLine(text)}"`);
      if (choices.length > 1 && multiSelect !== true)
        throw new HttpError(400, `answers: expected one answer to "${oneLine(text)}", got ${choices.length}`);
      return [text, choices.join(', ')];
    }),
  );
}
