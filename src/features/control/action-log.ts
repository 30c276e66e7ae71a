// How an action reads in the event log.

import { type JsonObject, textOf } from '../../lib/json.ts';
import { maskCredentials, sanitize } from '../../lib/sanitize.ts';
import { oneLine } from '../../lib/text.ts';
import type { Action, ActionOrigin, Answer } from '../../state/action.ts';
import type { OwnLine } from '../../state/event.ts';
import { callLabel } from '../../state/facts.ts';
import type { QueuedPrompt } from '../../state/notes.ts';
import type { Request, SessionState } from '../../state/working-state.ts';

interface Description {
  what: string;
  details?: JsonObject;
}

/** Why an action was refused, or what may have kept one that was done from having its effect. */
export interface Outcome {
  refused?: string;
  detail?: string;
}

const PLAIN = {
  interrupt: 'Interrupt',
  reload: 'Reload',
  focus: 'Jump to the terminal',
  peek: 'Peek at the pane',
  dismiss: 'Dismiss',
  unread: 'Mark as unread',
  end: 'End the session',
  'remove-worktree': 'Remove the worktree',
};

/** `session` is as it was before the action. A refused one keeps its details apart, lest they be read as done. */
export function actionLine(
  session: SessionState,
  action: Action,
  origin: ActionOrigin,
  { refused, detail }: Outcome,
): OwnLine {
  const { what, details = {} } = describe(session, action);
  const { prompt, message } = sanitize(details);
  const line = `${oneLine(maskCredentials(what), 160)} (${origin})`;
  const outcome = refused === undefined ? { ...details, detail } : { refused, attempted: details };
  const remark = refused ?? detail;
  return {
    type: 'Action',
    summary: `${refused === undefined ? '' : 'Refused: '}${line}${remark ? `. ${oneLine(maskCredentials(remark))}` : ''}`,
    data: sanitize({ action: action.kind, door: origin, ...outcome }),
    words: refused === undefined ? [prompt, message].flatMap((text) => textOf(text) ?? []) : [],
  };
}

/** The action that queued it has its own entry, with its origin and the whole text. */
export const failedPromptLine = ({ id, text, detail }: QueuedPrompt): OwnLine => ({
  type: 'Action',
  summary: `Not delivered: ${oneLine(text, 100)}. ${oneLine(detail ?? '')}`,
  data: { action: 'prompt-failed', prompt_id: id, prompt: text, reason: detail },
  words: [text],
});

/** For a reload that was still under way when it was logged. */
export const failedReloadLine = (reason: string): OwnLine => ({
  type: 'Action',
  summary: `Reload failed. ${oneLine(maskCredentials(reason))}`,
  data: sanitize({ action: 'reload-failed', reason }),
});

function describe({ requests }: SessionState, action: Action): Description {
  switch (action.kind) {
    case 'answer': {
      const request = requests.find(({ id }) => id === action.requestId);
      const { decision, message, answers, permission_mode } = action.answer;
      const granted = decision === 'allow_always' ? request?.grants : undefined;
      const call = request?.tool && callLabel(request.tool, request.subject);
      const about = { request_id: action.requestId, tool_name: request?.tool, tool_use_id: request?.callId, call };
      // As keys, the questions would escape masking.
      const answered = answers && Object.entries(answers).map(([question, answer]) => ({ question, answer }));
      const details = { ...about, decision, message, answers: answered, granted, permission_mode };
      return { what: describeAnswer(request, action.answer), details };
    }
    case 'prompt':
      return { what: `Prompt: ${action.text}`, details: { prompt: action.text, when: action.when } };
    case 'command':
      return { what: `Command: /${action.command.replace(/^\s*\//, '')}`, details: { command: action.command } };
    case 'resume':
      return { what: action.prompt ? `Resume: ${action.prompt}` : 'Resume', details: { prompt: action.prompt } };
    case 'resend-prompt':
      return { what: 'Send a prompt again', details: { prompt_id: action.promptId } };
    case 'rename':
      return { what: `Rename: ${action.title}`, details: { title: action.title } };
    case 'cancel-prompt':
      return { what: 'Withdraw a prompt', details: { prompt_id: action.promptId } };
    default:
      return { what: PLAIN[action.kind] };
  }
}

function describeAnswer(request: Request | undefined, { decision, answers }: Answer): string {
  if (request?.reason === 'plan_approval') return decision === 'deny' ? 'Send the plan back' : 'Approve the plan';
  if (answers && decision === 'allow') return `Answer: ${Object.values(answers).flat().join(', ')}`;
  const verb = { allow: 'Allow', allow_always: 'Always allow', deny: 'Deny' }[decision];
  return `${verb} ${request?.tool ? callLabel(request.tool, request.subject) : 'a request'}`;
}
