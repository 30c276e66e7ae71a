// A call is written down as the model makes it, and again as an item once it has run. A script's calls have only the item.

import { type JsonObject, objectOf, objectsOf, parseObject, textOf } from '../../../lib/json.ts';
import { sanitize } from '../../../lib/sanitize.ts';
import { labelOf, oneLine } from '../../../lib/text.ts';
import type { Translation } from '../../../state/event.ts';
import type { CallOutcome, Fact, FactOf } from '../../../state/facts.ts';
import type { TranscriptSource } from '../../adapter.ts';
import type { Events } from '../../events.ts';
import { answerTo } from '../describe.ts';
import {
  callInItem,
  callOf,
  commandIn,
  endOfItem,
  PATCH_TOOL,
  QUESTION_TOOL,
  SCRIPT_TOOL,
  type ToolCall,
} from '../tools.ts';

interface Memo {
  /** The calls that have begun, and those that were ended before their item came. */
  open?: string[];
  ended?: string[];
  /** The script that runs, for as long as it has made no call. */
  script?: ToolCall;
  isOlder?: boolean;
}

const IDS_KEPT = 64;
const LONGEST_SCRIPT = 4000;
const STILL_RUNS = /^Process running with session ID/m;
const FAILED =
  /^(unsupported call|Script failed|failed to parse|apply_patch verification failed|\w+ (failed|is unavailable)|(Process exited with code|Exit code:) [1-9-])/m;

export class Calls {
  readonly #file: TranscriptSource;
  readonly #memo: Memo;
  readonly #events: Events;
  readonly #begun = new Map<string, ToolCall>();

  constructor(file: TranscriptSource, events: Events) {
    this.#file = file;
    this.#memo = file.memo;
    this.#events = events;
  }

  started({ call_id, name, namespace, arguments: json, input: text }: JsonObject): Translation[] {
    const id = String(call_id);
    const tool = oneLine(
      textOf(namespace)?.startsWith('mcp__') ? `${String(namespace).replace(/__$/, '')}__${name}` : String(name),
    );
    const given =
      json === undefined ? { [tool === PATCH_TOOL ? 'patch' : 'script']: text } : (parseObject(String(json)) ?? {});
    if (tool === SCRIPT_TOOL) {
      this.#memo.script = { id, tool, input: sanitize(given, LONGEST_SCRIPT) };
      const call = { ...callOf(this.#memo.script), isWrapper: true };
      return [{ facts: [{ kind: 'call-started', call, input: this.#memo.script.input }] }];
    }
    const begun = { id, tool, input: sanitize(given) };
    if (this.#begun.size >= IDS_KEPT) this.#begun.clear();
    this.#begun.set(id, begun);
    this.#memo.open = [...(this.#memo.open ?? []), id].slice(-IDS_KEPT);
    return [this.#events.callStart(callOf(begun), begun.input, commandIn(begun.input))];
  }

  itemEnded(item: JsonObject): Translation[] {
    if (item.type === 'SubAgentActivity') return this.#subagentMoved(item);
    const found = callInItem(item);
    if (!found || this.#memo.ended?.includes(found.id)) return [];
    const begun = this.#close(found.id);
    if (!begun) this.#memo.script = undefined;
    return [this.#end({ ...found, tool: begun?.tool ?? found.tool }, { ...endOfItem(item), basis: 'report' })];
  }

  /** The result that the model got. It ends a call that has no item. */
  answered({ call_id, output }: JsonObject): Translation[] {
    const id = String(call_id);
    const text =
      textOf(output) ??
      objectsOf(output)
        .flatMap((part) => textOf(part.text) ?? [])
        .join('\n');
    // What a command has printed comes after this, and may say anything.
    const [head = ''] = text.split(/^Output:$/m, 1);
    if (STILL_RUNS.test(head) && !this.#memo.isOlder) return [];
    const { script } = this.#memo;
    const begun = script?.id === id ? script : this.#close(id);
    if (!begun) return [];
    if (begun === script) this.#memo.script = undefined;
    this.#memo.ended = [...(this.#memo.ended ?? []), id].slice(-IDS_KEPT / 4);
    const result = begun.tool === QUESTION_TOOL ? withoutSecrets(begun, parseObject(text) ?? text) : text;
    const outcome = outcomeIn(head.slice(0, 500), begun, result);
    return [
      this.#end(begun, { outcome, result, basis: 'report' }, ...(outcome === 'ok' ? factsOf(begun, result) : [])),
    ];
  }

  #subagentMoved({ id: callId, kind, agent_thread_id: given }: JsonObject): Translation[] {
    const id = String(given);
    if (kind === 'completed' || kind === 'interrupted') return [{ facts: [{ kind: 'subagent-ended', id }] }];
    const begun = kind === 'started' ? this.#close(String(callId)) : undefined;
    if (!begun) return [];
    const [type = null, task = null] = [labelOf(begun.input.agent_type), labelOf(begun.input.task_name)];
    const linked: Fact = { kind: 'subagent-linked', id, type, task, callId: begun.id, background: true };
    return [this.#end(begun, { outcome: 'ok', basis: 'report' }, linked)];
  }

  #close(id: string): ToolCall | undefined {
    if (!this.#memo.open?.includes(id)) return undefined;
    this.#memo.open = this.#memo.open.filter((other) => other !== id);
    const logged = this.#begun.has(id) ? undefined : this.#file.callStart(id);
    return logged ? { id, tool: logged.call.tool, input: objectOf(logged.input) } : this.#begun.get(id);
  }

  #end(ended: ToolCall, how: Omit<FactOf<'call-ended'>, 'kind' | 'call'>, ...more: Fact[]): Translation {
    const { input } = ended;
    return this.#events.callEnd({ call: callOf(ended), input, ...how }, commandIn(input), ...more);
  }
}

function withoutSecrets({ input }: ToolCall, result: JsonObject | string): unknown {
  const answers = objectOf(objectOf(result).answers);
  for (const { id, isSecret } of objectsOf(input.questions))
    if (isSecret && Object.hasOwn(answers, String(id))) answers[String(id)] = { answers: ['[masked]'] };
  return result;
}

function outcomeIn(head: string, { tool }: ToolCall, result: unknown): CallOutcome {
  if (/^aborted( by user.*)?$/m.test(head)) return 'interrupted';
  if (/rejected by user/.test(head)) return 'denied';
  if (tool !== QUESTION_TOOL) return FAILED.test(head) ? 'failed' : 'ok';
  const { answers } = objectOf(result);
  return answers === undefined ? 'failed' : Object.keys(objectOf(answers)).length > 0 ? 'ok' : 'denied';
}

function factsOf({ tool, input }: ToolCall, result: unknown): Fact[] {
  if (tool === QUESTION_TOOL)
    return objectsOf(input.questions).map(({ id, question }) => ({
      kind: 'decided',
      about: 'answer',
      text: textOf(question),
      said: answerTo(id, result),
    }));
  if (tool !== 'update_plan') return [];
  const tasks = objectsOf(input.plan).map(
    ({ step, status }, index) =>
      ({
        id: `step-${index + 1}`,
        subject: labelOf(step) ?? '',
        status: status === 'completed' || status === 'in_progress' ? status : ('pending' as const),
      }) as const,
  );
  return [{ kind: 'tasks-listed', tasks }];
}
