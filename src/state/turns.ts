import { bounded, upsert } from '../lib/lists.ts';
import { blocksOf, lastBlocks } from '../lib/markdown-blocks.ts';
import { clip } from '../lib/text.ts';
import { inTurn, isRunning, latest } from './activity.ts';
import { closingQuestion } from './closing-question.ts';
import type { Moment } from './event.ts';
import { type Fact, type FactOf, promptKey } from './facts.ts';
import type { SessionState, TimeBySource, TurnOutcome } from './working-state.ts';

const TURNS_KEPT = 8;
// A card needs only the start of a text; the log has the whole.
const LONGEST_PROMPT = 1000;
export const LONGEST_REPLY = 2000;
// An asynchronous hook can trail its turn's end by this much. Later work means the end was refused (stop-hook-blocks).
const STRAGGLER_MS = 2000;
// A hook and a transcript report one prompt within this of each other.
const SAME_PROMPT_MS = 5000;
// A timer may ring a little before its time.
const EARLY_MS = 2000;
const SCHEDULED_KEPT = 50;
const LONGEST_SAID = 3000;
const SPEAKERS_KEPT = 8;

function mark<Kind extends TimeBySource>(times: Kind, { at, source }: Pick<Moment, 'at' | 'source'>): Kind {
  const by = source === 'hook' ? 'hook' : 'transcript';
  return at > times[by] ? { ...times, [by]: at } : times;
}

export const markBusy = (session: SessionState, moment: Moment): SessionState => ({
  ...session,
  busyAt: mark(session.busyAt, moment),
});

export const markIdle = (session: SessionState, moment: Moment): SessionState => ({
  ...session,
  idleAt: mark(session.idleAt, moment),
});

/** Notes a turn's id at first sight. Hooks that overlap can arrive in any order, and the id tells which is late. */
export function seeTurn(session: SessionState, { turnId, subagentId, source }: Moment): SessionState {
  if (!turnId || subagentId || source !== 'hook' || session.turns.some(({ id }) => id === turnId)) return session;
  return { ...session, turns: bounded([...session.turns, { id: turnId, endedAt: null }], TURNS_KEPT) };
}

/** The time at which a fact counts: a straggler of a turn that is over is dated back into that turn. */
export function datedAt(session: SessionState, fact: Fact, { at, turnId, subagentId, source }: Moment): number {
  const index = session.turns.findIndex(({ id }) => id === turnId);
  const turn = session.turns[index];
  if (!turn || source !== 'hook' || !STRAGGLES.has(fact.kind)) return at;
  if (subagentId && mayOutliveTurn(session, subagentId)) return at;
  if (index < session.turns.length - 1) {
    const nextPromptAt = session.prompt?.turnId === session.turns.at(-1)?.id ? session.prompt?.at : undefined;
    return Math.min(at, turn.endedAt ?? (nextPromptAt ?? latest(session.busyAt)) - 1);
  }
  if (turn.endedAt === null || inTurn(session)) return at;
  return showsRefusedStop(session, fact, at - turn.endedAt) ? at : Math.min(at, turn.endedAt);
}

/** A background subagent's events keep the id of a turn that is over, and so do those of the subagents that it starts. */
const mayOutliveTurn = (session: SessionState, subagentId: string): boolean =>
  session.subagents.some((other) => other.background && (other.id === subagentId || isRunning(session, other)));

const STRAGGLES = new Set<Fact['kind']>([
  'turn-started',
  'turn-ended',
  'compacting',
  'compacted',
  'call-started',
  'call-ended',
  'request-opened',
  'request-hinted',
  'subagent-started',
]);

function showsRefusedStop({ calls, registry }: SessionState, fact: Fact, sinceStop: number): boolean {
  if (fact.kind === 'call-started') return sinceStop > STRAGGLER_MS && !calls.some(({ id }) => id === fact.call.id);
  if (fact.kind === 'request-opened') return registry !== null && registry.status !== 'idle';
  return fact.kind === 'turn-ended' && !fact.firstStop;
}

export function startTurn(session: SessionState, fact: FactOf<'turn-started'>, moment: Moment): SessionState {
  const promptedAt = { ...session.promptedAt, [fact.author]: Math.max(session.promptedAt[fact.author], moment.at) };
  const started = fact.isLocal ? session : { ...markBusy(session, moment), promptedAt };
  if (fact.author === 'system') return disown(started, promptKey(fact.text ?? ''), moment.at);
  const text = clip(fact.text ?? '', LONGEST_PROMPT);
  const { at, turnId } = moment;
  const { firstPrompt, prompt, asked } = session;
  const repeated = prompt !== null && turnId !== null && prompt.turnId === turnId && prompt.text === text;
  const isLatest = text !== '' && !repeated && !(prompt && prompt.at > at);
  return {
    ...started,
    ...(moment.source === 'transcript' && { promptWrittenAt: Math.max(session.promptWrittenAt ?? 0, at) }),
    firstPrompt: !text || (firstPrompt && firstPrompt.at <= at) ? firstPrompt : { text, at },
    prompt: isLatest ? { text, at, turnId, isLocal: fact.isLocal } : prompt,
    formerPrompt: isLatest ? prompt : session.formerPrompt,
    asked: asked && asked.at > at ? asked : null,
    // Nobody can type while a dialog is up, so one from an earlier turn has gone.
    requests: session.requests.filter(
      (request) => request.subagentId || request.at > at || (turnId !== null && request.turnId === turnId),
    ),
  };
}

/** A hook may report a prompt of the CLI's own as if it were typed (scheduled-wakeup), before or after this. */
function disown(session: SessionState, key: string, at: number): SessionState {
  const { prompt, firstPrompt, formerPrompt, scheduled } = session;
  const isIt = (other: { text: string; at: number } | null): boolean =>
    other !== null && Math.abs(other.at - at) < SAME_PROMPT_MS && promptKey(other.text) === key;
  return {
    ...session,
    prompt: isIt(prompt) ? formerPrompt : prompt,
    promptedAt: isIt(prompt) ? { ...session.promptedAt, user: formerPrompt?.at ?? 0 } : session.promptedAt,
    firstPrompt: isIt(firstPrompt) ? null : firstPrompt,
    scheduled: bounded([...scheduled.filter((other) => other.key !== key), { key, at }], SCHEDULED_KEPT),
  };
}

/** Whether the CLI was due to submit this prompt by itself. */
export const isScheduled = ({ scheduled }: SessionState, text: string, at: number): boolean =>
  scheduled.length > 0 &&
  scheduled.some((due) => due.key === promptKey(text) && at > due.at - EARLY_MS && at < due.at + SAME_PROMPT_MS);

export function endTurn(session: SessionState, fact: FactOf<'turn-ended'>, moment: Moment): SessionState {
  const { at, turnId, source } = moment;

  const ended = markIdle(session, moment);
  if (turnId && source === 'hook') ended.turns = upsert(session.turns, { id: turnId, endedAt: at });
  if (fact.firstStop && source === 'hook') ended.firstStopAt = Math.max(session.firstStopAt, at);
  if (fact.background && at >= session.background.at) ended.background = { at, tasks: fact.background };
  // One that fell due during this turn is submitted now.
  if (fact.scheduled)
    ended.scheduled = fact.scheduled.slice(0, SCHEDULED_KEPT).map((due) => ({ ...due, at: Math.max(due.at, at) }));
  if (!fact.outcome) return ended;
  const { outcome: kind, text = '', error = null, resetsAt } = fact;
  const blocks = blocksOf(text);
  const ending = text.length > LONGEST_REPLY ? lastBlocks(text, blocks, LONGEST_REPLY) : undefined;
  const message = clip(text, LONGEST_REPLY) || null;
  ended.outcomes = withOutcome(session, { kind, at, error, message, ending, resetsAt });
  if (fact.proposes) ended.proposal = { text, at };
  if (kind === 'done' && text) ended.question = questionAfter(session, closingQuestion(blocks), at);
  return ended;
}

function questionAfter(session: SessionState, text: string | null, at: number): SessionState['question'] {
  const { question: former, promptedAt } = session;
  if (former && (former.at > at || (text === null && promptedAt.system > former.at))) return former;
  return text === null ? null : { text, at };
}

/** Keeps what each agent wrote last, for a request that may follow. */
export function noteWords(session: SessionState, { text }: FactOf<'said'>, { at, subagentId }: Moment): SessionState {
  if (session.said.some((other) => other.subagentId === subagentId && other.at > at)) return session;
  const others = session.said.filter((other) => other.subagentId !== subagentId);
  const end = text.length > LONGEST_SAID ? `…\n\n${lastBlocks(text, blocksOf(text), LONGEST_SAID)}` : text.trim();
  return { ...session, said: bounded([...others, { text: end, at, subagentId }], SPEAKERS_KEPT) };
}

function withOutcome(session: SessionState, fresh: TurnOutcome): SessionState['outcomes'] {
  const { kind, at } = fresh;
  const known = session.outcomes[kind];
  if (!known) return { ...session.outcomes, [kind]: fresh };
  const [older, newer] = known.at <= at ? [known, fresh] : [fresh, known];
  // The hook and the transcript both report one ending, and either may lack the details.
  const details = older.at >= latest(session.busyAt) ? older : newer;
  const merged = {
    ...(newer.message === null ? details : newer),
    at: newer.at,
    error: newer.error ?? details.error,
    resetsAt: newer.resetsAt ?? details.resetsAt,
  };
  return { ...session.outcomes, [kind]: merged };
}

export function blockStop(session: SessionState, moment: Moment): SessionState {
  return { ...markBusy(session, moment), stopBlockedAt: Math.max(session.stopBlockedAt, moment.at) };
}

export function startCompaction(session: SessionState, { manual }: FactOf<'compacting'>, moment: Moment): SessionState {
  return { ...markBusy(session, moment), compaction: { at: moment.at, manual: manual ?? !inTurn(session) } };
}

/** An automatic compaction is part of a turn. A manual one is a turn of its own, whose end nothing else reports. */
export function endCompaction(session: SessionState, { manual }: FactOf<'compacted'>, moment: Moment): SessionState {
  const { compaction } = session;
  const wasManual = manual ?? (compaction?.manual === true && compaction.at >= latest(session.busyAt));
  const compacted = { ...session, compaction: null };
  return wasManual ? endTurn(compacted, { kind: 'turn-ended', outcome: null }, moment) : compacted;
}
