// From a page of a session's log to its turns.
import type { Entry } from '../../events/entry.ts';
import { parseTaskNotification } from '../../events/task-notification.ts';
import { isDelegation } from '../../events/tools.ts';
import { objectOf, textOf } from '../../json.ts';
import type { Call } from './calls.ts';

export interface Turn {
  /** Its first event. */
  entry: Entry;
  /** Null if it began on an earlier page, or with no words of the user's. */
  prompt: string | null;
  /** The report of background work that began it. */
  notification: string | null;
  steps: Step[];
  /** When it ended, if it has. */
  endedAt: number | null;
}

export interface Subagent {
  kind: 'subagent';
  entry: Entry;
  id: string;
  type: string | undefined;
  steps: Step[];
  report: string | undefined;
}

export interface Remark {
  kind: 'reply' | 'error' | 'queued' | 'note';
  entry: Entry;
  text: string;
}

export type Step = (Call & { subagent?: Subagent }) | Subagent | Remark;

const TURN_ENDS = new Set(['Stop', 'StopFailure', 'Interrupt']);

/** Oldest first. */
export function turnsOf(entries: Entry[], calls: Call[]): Turn[] {
  const story = new Story(calls);
  for (const entry of entries) story.add(entry);
  return story.turns;
}

class Story {
  readonly turns: Turn[] = [];
  readonly #callAt: Map<Entry, Call>;
  readonly #subagents = new Map<string, Subagent>();
  /** Delegations so far whose subagent has not been heard from. */
  #unclaimed: Extract<Step, Call>[] = [];
  #turnId: string | undefined;
  /** The named agent that the session runs as. */
  #ownType = '';

  constructor(calls: Call[]) {
    this.#callAt = new Map(calls.map((call) => [call.entry, call]));
  }

  add(entry: Entry): void {
    const agentId = textOf(entry.data.agent_id);
    const call = this.#callAt.get(entry);
    if (!agentId) this.#ownType = textOf(entry.data.agent_type) ?? this.#ownType;
    if (agentId) this.#addToSubagent(agentId, entry, call);
    else if (entry.type === 'UserPromptSubmit') this.#prompt(entry);
    else this.#addToTurn(entry, call);
    if (call && isDelegation(call.tool)) this.#unclaimed.push(call);
  }

  #prompt(entry: Entry): void {
    const text = textOf(entry.data.prompt) ?? '';
    const turnId = textOf(entry.data.prompt_id);
    const running = this.turns.at(-1);
    // A prompt typed during a turn is reported at once, under that turn's id.
    const queued = turnId !== undefined && turnId === this.#turnId && running?.endedAt === null;
    if (!queued) this.#begin(entry, text, turnId);
    else if (!parseTaskNotification(text)) running.steps.push({ kind: 'queued', entry, text });
  }

  #addToTurn(entry: Entry, call: Call | undefined): void {
    const ends = TURN_ENDS.has(entry.type);
    const turnId = textOf(entry.data.prompt_id);
    if ((call || ends) && turnId) {
      if (this.#turnId && turnId !== this.#turnId) this.#beginQueued(entry, turnId);
      this.#turnId = turnId;
    }
    const step = call ?? remarkOn(entry);
    if (!step && !ends) return;
    const turn = this.#current(entry);
    if (step && !repeats(step, turn.steps.at(-1))) turn.steps.push(step);
    if (call || ends) turn.endedAt = ends ? entry.at : null;
  }

  /** A turn that no hook announced: that of a queued prompt, if there is one. */
  #beginQueued(entry: Entry, turnId: string): void {
    const last = this.#current(entry);
    const queued = last.steps.filter((step): step is Remark => step.kind === 'queued');
    last.steps = last.steps.filter(({ kind }) => kind !== 'queued');
    this.#begin(entry, queued.map(({ text }) => text).join('\n\n'), turnId);
  }

  #addToSubagent(id: string, entry: Entry, call: Call | undefined): void {
    const { type, data } = entry;
    // Claude Code's own helpers only stop, under the session's type or none. An old CLI's subagents look the same.
    const isNamed = textOf(data.agent_type) && (type === 'SubagentStart' || data.agent_type !== this.#ownType);
    const isKnown = this.#subagents.has(id) || call || (type.startsWith('Subagent') && isNamed);
    if (!isKnown) return;
    const subagent = this.#subagents.get(id) ?? this.#introduce(id, entry);
    if (call) subagent.steps.push(call);
    if (type === 'SubagentStop') subagent.report = textOf(data.last_assistant_message);
  }

  /** It goes under the call whose result names it or, while none does, the oldest that asked for its type. */
  #introduce(id: string, entry: Entry): Subagent {
    const type = textOf(entry.data.agent_type);
    const subagent: Subagent = { kind: 'subagent', entry, id, type, steps: [], report: undefined };
    this.#subagents.set(id, subagent);
    const parent =
      this.#unclaimed.find(({ result }) => objectOf(result).agentId === id) ??
      this.#unclaimed.find(
        ({ status, input }) => status === 'open' && (!type || type === (input.subagent_type ?? 'general-purpose')),
      );
    this.#unclaimed = this.#unclaimed.filter((call) => call !== parent);
    subagent.type ??= textOf(parent?.input.subagent_type);
    if (parent) parent.subagent = subagent;
    else this.#current(entry).steps.push(subagent);
    return subagent;
  }

  #current(entry: Entry): Turn {
    return this.turns.at(-1) ?? this.#begin(entry, '', this.#turnId);
  }

  #begin(entry: Entry, text: string, turnId: string | undefined): Turn {
    const notice = parseTaskNotification(text);
    const notification = notice ? (notice.result ?? notice.status ?? '') : null;
    const turn = { entry, prompt: notice ? null : text || null, notification, steps: [], endedAt: null };
    this.turns.push(turn);
    this.#turnId = turnId;
    this.#unclaimed = this.#unclaimed.filter(({ status }) => status !== 'open');
    return turn;
  }
}

function remarkOn(entry: Entry): Remark | undefined {
  const { type, data } = entry;
  const message = textOf(data.last_assistant_message);
  if (type === 'Stop') return message ? { kind: 'reply', entry, text: message } : undefined;
  if (type === 'StopFailure') {
    const text = message ?? textOf(data.error_details) ?? textOf(data.error) ?? 'The turn failed.';
    return { kind: 'error', entry, text };
  }
  const text = noteOn(entry);
  return text ? { kind: 'note', entry, text } : undefined;
}

function noteOn({ type, data, summary }: Entry): string | undefined {
  if (type === 'Action') return summary;
  if (type === 'Interrupt') return 'Interrupted';
  if (type === 'PostCompact' || (type === 'SessionStart' && data.source === 'compact')) return 'Context compacted';
  if (type === 'SessionStart' && data.source === 'resume') return 'Session resumed';
  return undefined;
}

/** Two hooks tell of one compaction. */
const repeats = (step: Step, last: Step | undefined): boolean =>
  step.kind === 'note' && last?.kind === 'note' && step.text === last.text && step.entry.type !== last.entry.type;
