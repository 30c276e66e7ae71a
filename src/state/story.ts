// From a stretch of a session's log to its turns. Whatever shows turns gets them here.

import type { LoggedEvent } from './event.ts';
import { type FactOf, factIn } from './facts.ts';
import type { Call } from './story-calls.ts';

export interface Turn {
  /** Its first event. */
  entry: LoggedEvent;
  /** Null if it began on an earlier page, or with no words. */
  prompt: string | null;
  author: 'user' | 'system';
  /** The report of background work that began it. */
  notification: string | null;
  steps: Step[];
  /** When it ended, if it has. */
  endedAt: number | null;
  outcome: FactOf<'turn-ended'>['outcome'];
  /** The CLI ran it by itself, and may report no end of it. */
  isLocal: boolean;
}

export interface SubagentRun {
  kind: 'subagent';
  entry: LoggedEvent;
  id: string;
  type: string | undefined;
  steps: Step[];
  report: string | undefined;
}

export interface Remark {
  /** A `reply` ends its turn, and a `text` comes on the way. A `queued` prompt was typed during the turn. */
  kind: 'text' | 'reply' | 'error' | 'queued' | 'note';
  entry: LoggedEvent;
  text: string;
}

export type Step = (Call & { subagent?: SubagentRun }) | SubagentRun | Remark;

type Prompt = Omit<FactOf<'turn-started'>, 'kind'>;

/** Oldest first. With `isOver`, the last of them no longer runs. */
export function turnsOf(entries: LoggedEvent[], calls: Call[], isOver: boolean): Turn[] {
  const story = new Story(calls);
  for (const entry of inWrittenOrder(entries, calls)) story.add(entry);
  // An early Esc leaves no line in a transcript (interrupt-thinking), and nor does a kill.
  for (const turn of isOver ? story.turns : story.turns.slice(0, -1))
    if (turn.endedAt === null && !turn.isLocal && turn.entry.kind === 'prompt') turn.outcome = 'interrupted';
  return story.turns;
}

/**
 * A call's hook fires when it is about to run, which can be after the text that follows it has been written.
 * The hooks of parallel calls race, but the end of their batch lists them as the model wrote them.
 */
function inWrittenOrder(entries: LoggedEvent[], calls: Call[]): LoggedEvent[] {
  const startOf = new Map(calls.map(({ id, entry }) => [id, entry.id]));
  for (const { facts } of entries.filter(({ kind }) => kind === 'calls-ended')) {
    const ids = facts.flatMap((fact) =>
      fact.kind === 'call-ended' && fact.call.id && startOf.has(fact.call.id) ? fact.call.id : [],
    );
    const places = ids.map((id) => startOf.get(id) ?? 0).sort((a, b) => a - b);
    for (const [index, id] of ids.entries()) startOf.set(id, places[index] ?? 0);
  }
  const moved = new Map(calls.map(({ id, entry }) => [entry, id ? startOf.get(id) : undefined]));
  const place = (entry: LoggedEvent): number =>
    moved.get(entry) ?? Math.max(entry.id, (startOf.get(factIn(entry, 'said')?.afterCall ?? '') ?? 0) + 0.5);
  return entries.toSorted((a, b) => place(a) - place(b));
}

class Story {
  readonly turns: Turn[] = [];
  readonly #callAt: Map<LoggedEvent, Call>;
  readonly #subagents = new Map<string, SubagentRun>();
  /** Delegations so far whose subagent has not been heard from. */
  #unclaimed: Extract<Step, Call>[] = [];
  #turnId: string | undefined;

  constructor(calls: Call[]) {
    this.#callAt = new Map(calls.map((call) => [call.entry, call]));
  }

  add(entry: LoggedEvent): void {
    const call = this.#callAt.get(entry);
    const prompt = factIn(entry, 'turn-started');
    if (entry.subagentId) this.#addToSubagent(entry.subagentId, entry, call);
    else if (prompt) this.#prompt(entry, prompt);
    else this.#addToTurn(entry, call);
    if (call?.category === 'delegate') this.#unclaimed.push(call);
  }

  #prompt(entry: LoggedEvent, prompt: Prompt): void {
    const { turnId } = entry;
    const running = this.turns.at(-1);
    // A prompt typed during a turn is reported at once, under that turn's id (queued-prompt).
    const isOfRunning = prompt.joinsTurn || (turnId !== undefined && turnId === this.#turnId);
    if (!isOfRunning || running?.endedAt !== null) this.#begin(entry, prompt, turnId);
    else if (prompt.author === 'user') running.steps.push({ kind: 'queued', entry, text: prompt.text ?? '' });
  }

  #addToTurn(entry: LoggedEvent, call: Call | undefined): void {
    const ends = entry.kind === 'turn-ended';
    const { turnId } = entry;
    const works = call !== undefined || entry.kind === 'text';
    if ((works || ends) && turnId) {
      if (this.#turnId && turnId !== this.#turnId) this.#beginQueued(entry, turnId);
      this.#turnId = turnId;
    }
    const step = call ?? remarkOn(entry);
    if (!step && !ends) return;
    const turn = this.#current(entry);
    if (step?.kind === 'reply') withoutText(turn.steps, step.text);
    if (step && !repeats(step, turn.steps.at(-1))) turn.steps.push(step);
    if (ends) Object.assign(turn, { endedAt: entry.at, outcome: factIn(entry, 'turn-ended')?.outcome ?? null });
    // Text that was cut short is written down after the interruption.
    else if (call?.entry.kind === 'call-started') Object.assign(turn, { endedAt: null, outcome: null });
  }

  /** A turn that no hook announced: that of a queued prompt, if there is one. */
  #beginQueued(entry: LoggedEvent, turnId: string): void {
    const last = this.#current(entry);
    const queued = last.steps.filter((step): step is Remark => step.kind === 'queued');
    last.steps = last.steps.filter(({ kind }) => kind !== 'queued');
    this.#begin(entry, { text: queued.map(({ text }) => text).join('\n\n'), author: 'user' }, turnId);
  }

  #addToSubagent(id: string, entry: LoggedEvent, call: Call | undefined): void {
    const { kind } = entry;
    const fact = kind === 'subagent-started' || kind === 'subagent-ended' ? factIn(entry, kind) : undefined;
    // A CLI's own helpers have no type, and make no calls (auto-compact).
    const text = factIn(entry, 'said')?.text;
    if (!this.#subagents.has(id) && !call && !fact?.type) return;
    const subagent = this.#subagents.get(id) ?? this.#introduce(id, fact?.type ?? undefined, entry);
    if (call) subagent.steps.push(call);
    if (text) subagent.steps.push({ kind: 'text', entry, text });
    if (fact?.kind !== 'subagent-ended') return;
    // It has been given more work since its last report.
    if (subagent.report && subagent.report !== fact.text)
      subagent.steps.push({ kind: 'text', entry, text: subagent.report });
    withoutText(subagent.steps, fact.text ?? '');
    subagent.report = fact.text;
  }

  /** It goes under the call whose result names it or, while none does, the oldest that asked for its type. */
  #introduce(id: string, type: string | undefined, entry: LoggedEvent): SubagentRun {
    const subagent: SubagentRun = { kind: 'subagent', entry, id, type, steps: [], report: undefined };
    this.#subagents.set(id, subagent);
    const parent =
      this.#unclaimed.find(({ subagentId }) => subagentId === id) ??
      this.#unclaimed.find(({ outcome, runs }) => outcome === null && (!type || type === runs?.name));
    this.#unclaimed = this.#unclaimed.filter((call) => call !== parent);
    subagent.type ??= parent?.runs?.name;
    if (parent) parent.subagent = subagent;
    else this.#current(entry).steps.push(subagent);
    return subagent;
  }

  #current(entry: LoggedEvent): Turn {
    return this.turns.at(-1) ?? this.#begin(entry, { author: 'user' }, this.#turnId);
  }

  #begin(
    entry: LoggedEvent,
    { text = '', author, isReport, isLocal = false }: Prompt,
    turnId: string | undefined,
  ): Turn {
    const [prompt, notification] = isReport ? [null, text] : [text || null, null];
    const turn = { entry, prompt, author, notification, steps: [], endedAt: null, outcome: null, isLocal };
    this.turns.push(turn);
    this.#turnId = turnId;
    this.#unclaimed = this.#unclaimed.filter(({ outcome }) => outcome !== null);
    return turn;
  }
}

/** A transcript that does not say which text is the last has logged the final reply as text too. */
function withoutText(steps: Step[], reply: string): void {
  for (let last = steps.at(-1); last?.kind === 'text' && reply.includes(last.text.trim()); last = steps.at(-1))
    steps.pop();
}

function remarkOn(entry: LoggedEvent): Remark | undefined {
  const said = factIn(entry, 'said');
  if (said) return { kind: 'text', entry, text: said.text };
  const { outcome, text, error } = factIn(entry, 'turn-ended') ?? {};
  if (outcome === 'done') return text ? { kind: 'reply', entry, text } : undefined;
  if (outcome === 'error') return { kind: 'error', entry, text: text ?? error ?? 'The turn failed.' };
  const note = outcome === 'interrupted' ? 'Interrupted' : noteOn(entry);
  return note ? { kind: 'note', entry, text: note } : undefined;
}

function noteOn(entry: LoggedEvent): string | undefined {
  if (entry.kind === 'headspace' && entry.type === 'Action') {
    const { action, refused } = entry.data;
    // A prompt that was sent is in the conversation itself, and a relay logs what its hub has passed on.
    return action === 'relay' || action === 'start' || (action === 'prompt' && !refused) ? undefined : entry.summary;
  }
  if (factIn(entry, 'compacted')) return 'Context compacted';
  return factIn(entry, 'started')?.resumed ? 'Session resumed' : undefined;
}

/** Two hooks tell of one compaction, and a reply in several blocks is one in a hook and several in a transcript. */
function repeats(step: Step, last: Step | undefined): boolean {
  if (step.kind === 'text' || step.kind === 'reply')
    return last?.kind === 'reply' && last.entry.source !== step.entry.source && last.text.includes(step.text.trim());
  return (
    step.kind === 'note' && last?.kind === 'note' && step.text === last.text && step.entry.kind !== last.entry.kind
  );
}
