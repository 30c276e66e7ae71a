// What the lines of a transcript mean. Turns are here, calls in calls.ts, and figures in usage.ts.

import { amountOf, type JsonObject, objectOf, objectsOf, parseObject, textOf } from '../../../lib/json.ts';
import { sanitize } from '../../../lib/sanitize.ts';
import { labelOf } from '../../../lib/text.ts';
import type { Translation } from '../../../state/event.ts';
import type { Fact } from '../../../state/facts.ts';
import type { TranscriptLine, TranscriptSource, Transcripts } from '../../adapter.ts';
import { Events } from '../../events.ts';
import { EVENT_NAMES } from '../tools.ts';
import { Calls } from './calls.ts';
import { countedFacts, olderReplies, repliesIn } from './usage.ts';

/** What is remembered from one line to the next. */
interface Memo {
  cwd?: string;
  model?: string;
  role?: string;
  /** The running turn has had its prompt. */
  hasBegun?: boolean;
  plan?: string;
  /** The file is from before each turn's items and each reply's usage were recorded. */
  isOlder?: boolean;
}

const events = new Events(EVENT_NAMES, 'transcript');

export function reader(file: TranscriptSource): ReturnType<Transcripts['reader']> {
  const { sessionId, subagentId, path } = file;
  const memo: Memo = file.memo;
  const calls = new Calls(file, events);

  /** Codex starts turns of its own, as when a subagent has reported. */
  function inTurn(...work: Translation[]): Translation[] {
    if (memo.hasBegun !== false || subagentId) return work;
    memo.hasBegun = true;
    return [events.prompt({ author: 'system' }), ...work];
  }

  function prompted(text: string): Translation[] {
    if (subagentId) return [];
    const joinsTurn = memo.hasBegun || undefined;
    memo.hasBegun = true;
    return [events.prompt({ author: 'user', text, joinsTurn })];
  }

  const said = (text: string | undefined): Translation[] => (text?.trim() ? inTurn(events.text(text)) : []);

  function completed(item: JsonObject): Translation[] {
    const words = (): string =>
      objectsOf(item.content)
        .flatMap(({ text }) => textOf(text) ?? [])
        .join('\n');
    if (item.type === 'UserMessage') return prompted(words());
    if (item.type === 'AgentMessage') return said(words());
    if (item.type !== 'Plan') return calls.itemEnded(item);
    memo.plan = textOf(item.text)?.trim();
    return said(memo.plan);
  }

  function turnBegan({ model_context_window: window }: JsonObject): Translation[] {
    if (subagentId) return [events.subagentStart(subagentId, memo.role ?? 'default')];
    memo.hasBegun = false;
    const sized: Fact[] = amountOf(window) ? [{ kind: 'window-sized', tokens: Number(window) }] : [];
    return [{ facts: [{ kind: 'working' }, ...sized] }];
  }

  function turnEnded({ last_agent_message: reply, error }: JsonObject, wasAborted: boolean): Translation[] {
    const { hasBegun, plan } = memo;
    Object.assign(memo, { hasBegun: undefined, plan: undefined });
    const outcome = wasAborted ? 'interrupted' : error ? 'error' : 'done';
    const text = error ? errorText(objectOf(error)) : wasAborted ? undefined : (plan ?? textOf(reply));
    if (subagentId) {
      const how = ({ done: 'completed', error: 'failed', interrupted: 'interrupted' } as const)[outcome];
      return [events.subagentEnd({ id: subagentId, type: memo.role ?? 'default', outcome: how, text })];
    }
    // A compaction that the user asked for is a turn with no prompt.
    if (outcome === 'done' && hasBegun === false) return [{ facts: [{ kind: 'turn-ended', outcome: null }] }];
    const proposes = (outcome === 'done' && plan !== undefined) || undefined;
    return [events.turnEnd({ outcome, text, error: errorName(objectOf(error).codex_error_info), proposes })];
  }

  function meaningOf(type: unknown, payload: JsonObject, at: number): Translation[] {
    switch (type === 'event_msg' || type === 'response_item' ? payload.type : type) {
      case 'session_meta':
        return began(payload);
      case 'turn_context':
        Object.assign(memo, { cwd: textOf(payload.cwd) ?? memo.cwd, model: labelOf(payload.model) });
        return subagentId ? [] : [{ facts: [], attributes: { model: memo.model, permissionMode: modeIn(payload) } }];
      case 'task_started':
        return turnBegan(payload);
      case 'task_complete':
      case 'turn_aborted':
        return turnEnded(sanitize(payload), payload.type === 'turn_aborted');
      case 'item_completed':
        return completed(sanitize(objectOf(payload.item)));
      case 'user_message':
        return memo.isOlder ? prompted(textOf(sanitize(payload).message) ?? '') : [];
      case 'agent_message':
        return memo.isOlder ? said(textOf(sanitize(payload).message)) : [];
      case 'function_call':
      case 'custom_tool_call':
        return inTurn(...calls.started(payload));
      case 'function_call_output':
      case 'custom_tool_call_output':
        return calls.answered(sanitize(payload));
      case 'compacted':
        return subagentId ? [] : [events.compaction(memo.hasBegun === false ? null : false)];
      case 'token_count':
        return [{ facts: countedFacts(payload, at, subagentId !== undefined), passive: true }];
      default:
        return [];
    }
  }

  function began({
    cwd,
    agent_role: role,
    cli_version: version,
    source,
    git,
    history_mode: history,
  }: JsonObject): Translation[] {
    if (memo.cwd) return [];
    Object.assign(memo, { cwd: textOf(cwd), role: labelOf(role), isOlder: history !== 'paginated' || undefined });
    if (subagentId) return [];
    // Nobody is at a terminal for `codex exec`, or for one of Codex's own helpers.
    const headless = source === 'exec' || objectOf(source).subagent !== undefined;
    return [{ facts: [], attributes: { version: labelOf(version), branch: labelOf(objectOf(git).branch), headless } }];
  }

  return (line) => {
    const payload = objectOf(line.payload);
    const at = Date.parse(textOf(line.timestamp) ?? '') || undefined;
    const meant = meaningOf(line.type, payload, at ?? 0);
    const replies =
      line.type === 'token_usage_record' ? repliesIn(payload, file.memo) : olderReplies(payload, file.memo);
    if (meant.length === 0 && replies.length === 0) return undefined;
    const identity = [subagentId ?? sessionId, line.ordinal ?? line];
    return {
      at,
      events: meant.map((event, index) => Object.assign(event, { subagentId, identity: [identity, index] })),
      replies: replies.map((reply) => ({ ...reply, subagentId })),
      attributes: subagentId ? undefined : { cwd: memo.cwd, transcriptPath: path },
    } satisfies TranscriptLine;
  };
}

/** As launch.ts names them. */
function modeIn({
  sandbox_policy: sandbox,
  approval_policy: approval,
  approvals_reviewer: reviewer = 'user',
}: JsonObject): string {
  const { type } = objectOf(sandbox);
  if (type === 'danger-full-access') return 'bypassPermissions';
  if (type === 'read-only') return 'readOnly';
  if (approval === 'never') return 'dontAsk';
  return reviewer === 'user' ? 'default' : 'autoReview';
}

/** It may be the API's whole reply. */
const errorText = ({ message }: JsonObject): string | undefined =>
  textOf(objectOf(parseObject(textOf(message) ?? '')?.error).message) ?? textOf(message);

function errorName(info: unknown): string | undefined {
  const name = labelOf(info) ?? labelOf(Object.keys(objectOf(info))[0]);
  // A rule for errors of this kind then covers every CLI.
  return name === 'usage_limit_exceeded' ? 'rate_limit' : name === 'other' ? 'unknown' : name;
}
