// Hooks tell of the process, of a turn's start and end, and of dialogs. Calls come from the transcript, which has their ids.

import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { type JsonObject, objectOf, textOf } from '../../lib/json.ts';
import { branchOf } from '../../lib/repository.ts';
import { sanitize } from '../../lib/sanitize.ts';
import { labelOf, oneLine } from '../../lib/text.ts';
import type { Translation } from '../../state/event.ts';
import type { CallFields, Fact } from '../../state/facts.ts';
import { reasonFor } from '../../state/requests.ts';
import type { HookPayload, HookSpec, Hooks } from '../adapter.ts';
import { Events } from '../events.ts';
import type { GeminiPaths } from './paths.ts';
import { callOf, EVENT_NAMES, ownWords } from './tools.ts';
import { endOfTurn } from './transcripts/turn-end.ts';

const NAMES = 'SessionStart BeforeAgent BeforeTool Notification AfterTool AfterAgent PreCompress SessionEnd';

export const HOOKS: HookSpec[] = NAMES.split(' ').map((name) => ({
  name,
  slug: name.replace(/\B[A-Z]/g, '-$&').toLowerCase(),
}));

/** A call that has been announced. A dialog names none, and is about one of these. */
interface Announced {
  call: CallFields;
  input: JsonObject;
  requestId?: string;
}

const CALLS_KEPT = 16;
const SESSIONS_KEPT = 200;
// Its dialog still shows all of a larger one.
const LARGEST_INPUT = 256 * 1024;
const TOOL_OF_DIALOG = new Map<unknown, string>([
  ['exec', 'run_shell_command'],
  ['ask_user', 'ask_user'],
  ['exit_plan_mode', 'exit_plan_mode'],
]);

export function hookTranslator(paths: GeminiPaths): Hooks['translate'] {
  const announced = new Map<string, Announced[]>();

  function meaningOf(hook: HookPayload, calls: Announced[]): Translation {
    const { name, payload, raw, channel, origin } = hook;
    const events = new Events(EVENT_NAMES, channel);
    const call = (): CallFields => callOf(null, oneLine(String(payload.tool_name)), objectOf(payload.tool_input));
    switch (name) {
      case 'SessionStart': {
        const facts: Fact[] = [{ kind: 'started', resumed: payload.source === 'resume' }];
        return {
          ...events.of('session-started', name, payload, facts, labelOf(payload.source)),
          replacesPreviousSession: true,
        };
      }
      case 'SessionEnd': {
        const reason = labelOf(payload.reason) ?? null;
        return events.of('session-ended', name, payload, [{ kind: 'ended', reason }], reason ?? undefined);
      }
      case 'BeforeAgent':
        calls.length = 0;
        return events.prompt({ author: 'user', text: ownWords(textOf(payload.prompt) ?? '') });
      case 'AfterAgent': {
        // Its own text is all that the model wrote in the turn, and it does not tell of an error.
        const reply = payload.prompt_response === '[no response text]' ? undefined : textOf(payload.prompt_response);
        const written = origin?.process && endOfTurn(paths.projects, payload);
        return events.turnEnd(written ?? { outcome: 'done', text: reply });
      }
      case 'BeforeTool': {
        const isLarge = JSON.stringify(raw.tool_input ?? {}).length > LARGEST_INPUT;
        calls.push({ call: call(), input: objectOf(isLarge ? payload.tool_input : raw.tool_input) });
        calls.splice(0, calls.length - CALLS_KEPT);
        return { facts: [] };
      }
      case 'AfterTool': {
        const index = calls.findIndex((other) => other.call.fingerprint === call().fingerprint);
        const [{ requestId: id } = {}] = index === -1 ? [] : calls.splice(index, 1);
        return { facts: id ? [{ kind: 'request-answered', id, denied: false }] : [] };
      }
      case 'Notification':
        if (payload.notification_type === 'ToolPermission') return asked(hook, calls, events);
        return events.of('notice', name, payload, [], textOf(payload.message));
      case 'PreCompress':
        // It comes before every request to the model, whether or not anything is compressed.
        return { facts: payload.trigger === 'manual' ? [{ kind: 'compacting', manual: true }] : [] };
      default:
        return { ...events.of('other', name, payload, []), unknown: true };
    }
  }

  return (hook) => {
    const { name, payload, origin } = hook;
    // With its process in the key, a post by anyone else changes nothing of what is remembered of a real session.
    const key = `${origin?.process?.pid}/${payload.session_id}`;
    const calls = announced.get(key) ?? [];
    const meaning = meaningOf(hook, calls);
    announced.delete(key);
    if (calls.length > 0) announced.set(key, calls);
    for (const oldest of [...announced.keys()].slice(0, -SESSIONS_KEPT)) announced.delete(oldest);
    // A resume first names a transcript that is then deleted.
    const transcriptPath =
      name === 'SessionStart' && payload.source === 'resume' ? undefined : textOf(payload.transcript_path);
    const cwd = textOf(payload.cwd);
    const branch = origin?.process && cwd && !name.endsWith('Tool') ? labelOf(branchOf(cwd)) : undefined;
    return { ...meaning, attributes: { ...meaning.attributes, cwd, branch, transcriptPath, ...origin } };
  };
}

function asked({ payload, raw, origin }: HookPayload, calls: Announced[], events: Events): Translation {
  const { type, command, filePath, fileName } = objectOf(raw.details);
  const isAt = (path: unknown): boolean => resolve(String(raw.cwd), String(path)) === filePath;
  const fits = ({ call, input, requestId }: Announced): boolean => {
    if (requestId || call.category === 'delegate') return false;
    if (type === 'edit') return call.category === 'edit' && String(input.file_path).endsWith(String(fileName));
    if (type === 'mcp' || type === 'info') return type === 'mcp' ? call.category === 'mcp' : call.category !== 'read';
    return call.tool === (TOOL_OF_DIALOG.get(type) ?? call.tool) && (type !== 'exec' || input.command === command);
  };
  // Two files of one name are told apart by their paths, unless a link lies on the way.
  const fitting = calls.filter(fits);
  const found = fitting.findLast(({ input }) => isAt(input.file_path)) ?? fitting.at(-1);
  const id = randomUUID();
  if (found) found.requestId = id;
  const tool = found?.call.tool ?? TOOL_OF_DIALOG.get(type) ?? null;
  const told = type === 'exec' ? { command } : { message: payload.message };
  const input = { ...(found?.input ?? told), ...(found && type === 'edit' && { file_path: filePath }) };
  const { category, subject } = found?.call ?? callOf(null, tool ?? '', sanitize(input));
  const request = {
    id,
    reason: reasonFor(category),
    tool,
    subject: subject || oneLine(textOf(payload.message) ?? ''),
    fingerprint: found?.call.fingerprint ?? null,
    selectedIndex: null,
    anyAgent: true,
  };
  return {
    ...events.request(request, sanitize(input)),
    exact: { input, grants: [] },
    attributes: { unseenApproval: !origin?.terminal?.tmuxPane },
  };
}
