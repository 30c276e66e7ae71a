// The logged events of an adapter that has no payloads of its own for them. All that is passed in is masked already.

import { digest } from '../lib/digest.ts';
import type { JsonObject } from '../lib/json.ts';
import { oneLine } from '../lib/text.ts';
import type { Channel, EventKind, LogLine, Translation } from '../state/event.ts';
import { type CallFields, callLabel, type Fact, type FactOf, promptKey, type RequestFields } from '../state/facts.ts';
import { pullRequestFacts } from './pull-requests.ts';

export type Logged = Translation & { line: LogLine };

type Told<Kind extends Fact['kind']> = Omit<FactOf<Kind>, 'kind'>;

/** What the CLI calls each of these. */
export type EventNames = Record<'prompt' | 'callStart' | 'callEnd' | 'request' | 'turnEnd' | 'compaction', string>;

// A hook and a transcript tell of one thing within this.
const APART_MS = 30_000;
const ENDINGS = { done: undefined, error: 'StopFailure', interrupted: 'Interrupt' };

export class Events {
  readonly #names: EventNames;
  readonly #channel: Channel | undefined;

  constructor(names: EventNames, channel?: Channel) {
    this.#names = names;
    this.#channel = channel;
  }

  /** `words` are what it is found by, and the first of them is its summary. */
  of(kind: EventKind, type: string, data: JsonObject, facts: Fact[], ...words: (string | undefined)[]): Logged {
    const summary = oneLine(words[0] ?? '');
    const more = words.filter((text): text is string => text !== undefined && !summary.includes(text));
    const line = { kind, type, data: { hook_event_name: type, ...data }, summary, words: more, channel: this.#channel };
    return { facts, line };
  }

  prompt(fact: Told<'turn-started'>): Logged {
    const { text } = fact;
    const event = this.of('prompt', this.#names.prompt, { prompt: text }, [{ kind: 'turn-started', ...fact }], text);
    return knownAs(`prompt:${promptKey(text ?? '')}`, event);
  }

  text(text: string): Logged {
    return this.of('text', 'AssistantText', { text }, [{ kind: 'said', text }], text);
  }

  callStart(call: CallFields, input: JsonObject, command?: string): Logged {
    const facts: Fact[] = [{ kind: 'call-started', call, input }];
    const label = callLabel(call.tool, call.subject);
    return this.of('call-started', this.#names.callStart, callData(call, input), facts, label, command);
  }

  callEnd(end: Told<'call-ended'>, command: string | undefined, ...more: Fact[]): Logged {
    const { call, input, result, outcome } = end;
    const opened = outcome === 'ok' ? pullRequestFacts(call, command, result) : [];
    const facts: Fact[] = [{ kind: 'call-ended', ...end }, ...opened, ...more];
    const data = { ...callData(call, input), tool_response: result };
    const label = callLabel(call.tool, call.subject);
    return this.of('call-ended', this.#names.callEnd, data, facts, label, command, ...(call.paths ?? []));
  }

  request(request: RequestFields, input: JsonObject): Logged {
    const data = { tool_name: request.tool, tool_input: input };
    const label = callLabel(request.tool, request.subject);
    return this.of('request', this.#names.request, data, [{ kind: 'request-opened', request }], label);
  }

  turnEnd(end: Told<'turn-ended'> & { outcome: keyof typeof ENDINGS }): Logged {
    const { outcome, text, error } = end;
    const [type, data] = [ENDINGS[outcome] ?? this.#names.turnEnd, { last_assistant_message: text, error }];
    const event = this.of('turn-ended', type, data, [{ kind: 'turn-ended', ...end }], text);
    return knownAs(digest([outcome, promptKey(text ?? '')]), event);
  }

  compaction(manual: boolean | null): Logged {
    return this.of('compaction', this.#names.compaction, {}, [{ kind: 'compacted', manual }]);
  }

  subagentStart(id: string, type: string | null): Logged {
    const facts: Fact[] = [{ kind: 'subagent-started', id, type }];
    return this.of('subagent-started', 'SubagentStart', { agent_id: id }, facts, type ?? undefined);
  }

  subagentEnd(end: Told<'subagent-ended'>): Logged {
    const data = { agent_id: end.id, last_assistant_message: end.text };
    return this.of('subagent-ended', 'SubagentStop', data, [{ kind: 'subagent-ended', ...end }], end.text);
  }
}

const callData = ({ tool, id }: CallFields, input: unknown): JsonObject => ({
  tool_name: tool,
  tool_input: input,
  tool_use_id: id,
});

function knownAs(key: string, event: Logged): Logged {
  event.line.dedupe = { key, earlierMs: APART_MS, laterMs: APART_MS };
  return event;
}
