// What the lines of a transcript mean. A message is written again each time that one of its calls moves on.

import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { orAbsent } from '../../../lib/files.ts';
import { amountOf, isObject, type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { sanitize } from '../../../lib/sanitize.ts';
import { clip, labelOf, oneLine } from '../../../lib/text.ts';
import type { CallFields, CallOutcome, Fact } from '../../../state/facts.ts';
import { LONGEST_REPLY } from '../../../state/turns.ts';
import type { ReportedReply, TranscriptLine, TranscriptSource, Transcripts } from '../../adapter.ts';
import { Events } from '../../events.ts';
import { answersIn } from '../describe.ts';
import { callOf, EVENT_NAMES, ownWords, textIn } from '../tools.ts';
import { errorIn } from './turn-end.ts';

type Told = TranscriptLine['events'];

interface Memo {
  /** The time at which a compression wrote the recent messages again, under new ids. */
  copiedAt?: number;
}

const events = new Events(EVENT_NAMES, 'transcript');
const COPYING_MS = 50;
// With this tool a subagent hands in its report.
const REPORT_TOOL = 'complete_task';
const OUTCOMES = new Map<unknown, CallOutcome>([
  ['success', 'ok'],
  ['error', 'failed'],
  ['cancelled', 'interrupted'],
]);

export function reader({
  path,
  sessionId,
  subagentId,
  memo: kept,
}: TranscriptSource): ReturnType<Transcripts['reader']> {
  const memo: Memo = kept;
  const projectFile = `${path.slice(0, path.lastIndexOf('/chats/'))}/.project_root`;
  const cwd = orAbsent(() => readFileSync(projectFile, 'utf8').trim()) || undefined;
  const named = <Event extends object>(identity: unknown, event: Event): Event & { identity: unknown } =>
    Object.assign(event, { identity: [sessionId, identity] });

  function ofUser({ id, content, displayContent }: JsonObject, at: number): Told {
    const text = ownWords(textIn(sanitize({ words: displayContent ?? content }).words));
    if (!displayContent && text.includes('<state_snapshot>') && /<\/state_snapshot>\W*$/.test(text.slice(-100))) {
      memo.copiedAt = at;
      return subagentId ? [] : [named(id, events.compaction(null))];
    }
    const isResult = objectsOf(content).some(({ functionResponse }) => functionResponse);
    if (!text || isResult || text.startsWith('<session_context>') || at - (memo.copiedAt ?? 0) < COPYING_MS) return [];
    if (subagentId) return [named(subagentId, events.subagentStart(subagentId, null))];
    // What a shell command that the user ran has printed is handed to the model in this form.
    const isLocal = text.startsWith('I ran the following shell command:') || undefined;
    return [
      named(
        id,
        events.prompt({
          author: 'user',
          text: isLocal ? `!${/```sh\n(.*?)\n```/s.exec(text)?.[1] ?? ''}` : text,
          isLocal,
        }),
      ),
    ];
  }

  function ofModel({ id, content, toolCalls, timestamp }: JsonObject): Told {
    // An event is known again by its time too, and a call's own time moves each time that it is written.
    const at = Date.parse(String(timestamp)) || undefined;
    const text = textIn(sanitize({ content }).content);
    const said: Told = text.trim() ? [named([id, 'text'], { ...events.text(text), at })] : [];
    if (toolCalls || subagentId) return [...said, ...objectsOf(toolCalls).flatMap((call) => ofCall(call, at))];
    // Only the silence after it tells that no call follows.
    const { line } = events.turnEnd({ outcome: 'done', text });
    return [...said, { facts: [{ kind: 'replied', text: clip(text, LONGEST_REPLY), line }] }];
  }

  function ofCall(
    { id, name, args, status, result, resultDisplay, agentId, timestamp }: JsonObject,
    madeAt: number | undefined,
  ): Told {
    const { response } = objectOf(objectsOf(result)[0]?.functionResponse);
    const { filePath, fileDiff } = objectOf(resultDisplay);
    const {
      input: given,
      output,
      diff,
    } = sanitize({ input: args, output: objectOf(response).output ?? objectOf(response).error, diff: fileDiff });
    const [tool, input, text] = [oneLine(String(name)), objectOf(given), withoutFrame(textOf(output) ?? '')];
    if (subagentId && tool === REPORT_TOOL) {
      const report = textOf(objectOf(input.result).response) ?? textOf(input.result) ?? JSON.stringify(input.result);
      return status === 'success'
        ? [named(id, events.subagentEnd({ id: subagentId, outcome: 'completed', text: report }))]
        : [];
    }
    const call = callOf(String(id), tool, input);
    const file = textOf(filePath) ?? (cwd && textOf(input.file_path) && resolve(cwd, String(input.file_path)));
    if (call.category === 'edit' && file) call.paths = [file];
    const started = named([id, 'start'], { ...events.callStart(call, input, textOf(input.command)), at: madeAt });
    const outcome = outcomeOf(call, status, text);
    if (!outcome) return [started];
    const end = { call, outcome, basis: 'report', input, result: diff ? { diff } : text } as const;
    const more = [...(outcome === 'ok' ? factsOf(call, input, text) : []), ...delegated(call, textOf(agentId))];
    return [
      started,
      named([id, 'end'], {
        ...events.callEnd(end, textOf(input.command), ...more),
        at: Date.parse(String(timestamp)) || undefined,
      }),
    ];
  }

  function ofNotice({ id, type, content }: JsonObject): Told {
    const text = textIn(sanitize({ content }).content);
    if (subagentId) return [];
    if (type === 'error') return text.includes('API Error') ? [named(id, events.turnEnd(errorIn(text)))] : [];
    if (/^(Request cancelled|User cancelled the request)/.test(text))
      return [named(id, events.turnEnd({ outcome: 'interrupted' }))];
    // A compression leaves an empty notice, whatever came of it.
    return text === '' ? [{ facts: [{ kind: 'compacted', manual: null }], passive: true }] : [];
  }

  return (line) => {
    const times = [line, ...objectsOf(line.toolCalls)].map(({ timestamp }) => Date.parse(String(timestamp)) || 0);
    const at = Math.max(...times);
    // Only a reply that the model gave names the model. The others are the CLI's own.
    const isReply = line.type === 'gemini' && (line.model !== undefined || line.toolCalls !== undefined);
    const isNotice = line.type === 'info' || line.type === 'error';
    const told = line.type === 'user' ? ofUser(line, at) : isReply ? ofModel(line) : isNotice ? ofNotice(line) : [];
    const replies = isReply ? repliesIn(line, subagentId) : [];
    if (told.length === 0 && replies.length === 0) return undefined;
    return {
      at: at || undefined,
      events: told.map((event) => Object.assign(event, { subagentId })),
      replies,
      attributes: subagentId ? undefined : { cwd, transcriptPath: path },
    };
  };
}

const withoutFrame = (output: string): string =>
  output.replace(
    /^<untrusted_context>\n(?:Output: )?(.*?)(?:\nProcess Group PGID: \d+)?\n<\/untrusted_context>$/s,
    '$1',
  );

function outcomeOf({ category }: CallFields, status: unknown, result: string): CallOutcome | undefined {
  const outcome = OUTCOMES.get(status);
  if (outcome === 'interrupted' && /User denied|User did not allow/.test(result)) return 'denied';
  if (outcome === 'failed' && /^Tool execution (denied|blocked)/.test(result)) return 'denied';
  return outcome === 'ok' && category === 'shell' && /\nExit Code: [1-9]\d*$/.test(result) ? 'failed' : outcome;
}

function factsOf({ tool }: CallFields, input: JsonObject, result: string): Fact[] {
  if (tool === 'ask_user')
    return answersIn(input, result).map(([text, said]) => ({ kind: 'decided', about: 'answer', text, said }));
  if (tool !== 'write_todos') return [];
  const tasks = objectsOf(input.todos).map(
    ({ description, status }, index) =>
      ({
        id: `todo-${index + 1}`,
        subject: labelOf(description) ?? '',
        status:
          status === 'completed' || status === 'in_progress' ? status : status === 'cancelled' ? 'deleted' : 'pending',
      }) as const,
  );
  return [{ kind: 'tasks-listed', tasks }];
}

function delegated({ id: callId, runs, subject }: CallFields, id: string | undefined): Fact[] {
  if (!id) return [];
  return [
    { kind: 'subagent-linked', id, type: runs?.name ?? null, task: subject || null, callId, background: false },
    { kind: 'subagent-ended', id },
  ];
}

/** Its input includes what was cached. Thoughts and a tool's own prompt come on top. */
function repliesIn({ id, model, tokens }: JsonObject, subagentId: string | undefined): ReportedReply[] {
  if (!isObject(tokens) || !textOf(id)) return [];
  const [all = 0, output = 0, cacheRead = 0, thoughts = 0, tool = 0] = [
    'input',
    'output',
    'cached',
    'thoughts',
    'tool',
  ].map((kind) => amountOf(tokens[kind]));
  const bill = {
    input: Math.max(0, all - cacheRead) + tool,
    output: output + thoughts,
    cacheRead,
    cacheWrite: 0,
    cacheWriteHour: 0,
  };
  return [{ id: String(id), model: labelOf(model) ?? 'unknown', bills: [bill], subagentId }];
}
