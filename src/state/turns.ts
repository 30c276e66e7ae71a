import { inTurn, isRunning, latest } from './activity.ts';
import { bounded, upsert } from './lists.ts';
import type { Fact, FactOf, Moment } from './observation.ts';
import type { Marks, Session } from './session.ts';

const TURNS_KEPT = 8;
// An asynchronous hook can trail its turn's Stop by this much. New work after that means the Stop was refused.
const STRAGGLER_MS = 2000;

function mark<Kind extends Marks>(marks: Kind, { at, source }: Pick<Moment, 'at' | 'source'>): Kind {
  const by = source === 'hook' ? 'hook' : 'transcript';
  return at > marks[by] ? { ...marks, [by]: at } : marks;
}

export const markBusy = (session: Session, moment: Moment): Session => ({
  ...session,
  busy: mark(session.busy, moment),
});

export const markRest = (session: Session, moment: Moment): Session => ({
  ...session,
  rest: mark(session.rest, moment),
});

/** Notes a turn's id at first sight. Hooks that overlap can arrive in any order, and the id tells which is late. */
export function seeTurn(session: Session, { turnId, subagentId, source }: Moment): Session {
  if (!turnId || subagentId || source !== 'hook' || session.turns.some(({ id }) => id === turnId)) return session;
  return { ...session, turns: bounded([...session.turns, { id: turnId, endedAt: null }], TURNS_KEPT) };
}

/** The time at which a fact counts: a straggler of a turn that is over is dated back into that turn. */
export function datedAt(session: Session, fact: Fact, { at, turnId, subagentId, source }: Moment): number {
  const index = session.turns.findIndex(({ id }) => id === turnId);
  const turn = session.turns[index];
  if (!turn || source !== 'hook' || !STRAGGLES.has(fact.kind)) return at;
  if (subagentId && mayOutliveTurn(session, subagentId)) return at;
  if (index < session.turns.length - 1) {
    const nextPromptAt = session.prompt?.turnId === session.turns.at(-1)?.id ? session.prompt?.at : undefined;
    return Math.min(at, turn.endedAt ?? (nextPromptAt ?? latest(session.busy)) - 1);
  }
  if (turn.endedAt === null || inTurn(session)) return at;
  return showsRefusedStop(session, fact, at - turn.endedAt) ? at : Math.min(at, turn.endedAt);
}

/** A background subagent's events keep the id of a turn that is over, and so do those of the subagents that it starts. */
const mayOutliveTurn = (session: Session, subagentId: string): boolean =>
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

function showsRefusedStop({ calls, registry }: Session, fact: Fact, sinceStop: number): boolean {
  if (fact.kind === 'call-started') return sinceStop > STRAGGLER_MS && !calls.some(({ id }) => id === fact.call.id);
  if (fact.kind === 'request-opened') return registry !== null && registry.status !== 'idle';
  return fact.kind === 'turn-ended' && !fact.firstStop;
}

export function startTurn(session: Session, { text }: FactOf<'turn-started'>, moment: Moment): Session {
  const started = markBusy(session, moment);
  if (text === null) return started;
  const { at, turnId } = moment;
  const { firstPrompt, prompt, asked } = session;
  const repeated = prompt !== null && turnId !== null && prompt.turnId === turnId && prompt.text === text;
  return {
    ...started,
    firstPrompt: !text || (firstPrompt && firstPrompt.at <= at) ? firstPrompt : { text, at },
    prompt: !text || repeated || (prompt && prompt.at > at) ? prompt : { text, at, turnId },
    asked: asked && asked.at > at ? asked : null,
    // Nobody can type while a dialog is up, so one from an earlier turn has gone.
    requests: session.requests.filter(
      (request) => request.subagentId || request.at > at || (turnId !== null && request.turnId === turnId),
    ),
  };
}

export function endTurn(session: Session, fact: FactOf<'turn-ended'>, moment: Moment): Session {
  const { at, turnId, source } = moment;
  const ended = markRest(session, moment);
  if (turnId && source === 'hook') ended.turns = upsert(session.turns, { id: turnId, endedAt: at });
  if (fact.firstStop && source === 'hook') ended.firstStopAt = Math.max(session.firstStopAt, at);
  if (fact.background && at >= session.background.at) ended.background = { at, tasks: fact.background };
  if (fact.outcome) ended.outcomes = withOutcome(session, fact.outcome, at);
  return ended;
}

function withOutcome(
  session: Session,
  told: NonNullable<FactOf<'turn-ended'>['outcome']>,
  at: number,
): Session['outcomes'] {
  const known = session.outcomes[told.kind];
  const fresh = { ...told, at };
  if (!known) return { ...session.outcomes, [told.kind]: fresh };
  const [older, newer] = known.at <= at ? [known, fresh] : [fresh, known];
  // The hook and the transcript both report one ending, and either may lack the details.
  const details = older.at >= latest(session.busy) ? older : newer;
  const merged = { ...newer, message: newer.message ?? details.message, error: newer.error ?? details.error };
  return { ...session.outcomes, [told.kind]: merged };
}

export function blockStop(session: Session, moment: Moment): Session {
  return { ...markBusy(session, moment), stopBlockedAt: Math.max(session.stopBlockedAt, moment.at) };
}

export function startCompaction(session: Session, { manual }: FactOf<'compacting'>, moment: Moment): Session {
  return { ...markBusy(session, moment), compaction: { at: moment.at, manual: manual ?? !inTurn(session) } };
}

/** An automatic compaction is part of a turn. A manual one is a turn of its own, with no Stop. */
export function endCompaction(session: Session, { manual }: FactOf<'compacted'>, moment: Moment): Session {
  const { compaction } = session;
  const wasManual = manual ?? (compaction?.manual === true && compaction.at >= latest(session.busy));
  const compacted = { ...session, compaction: null };
  return wasManual ? endTurn(compacted, { kind: 'turn-ended', outcome: null }, moment) : compacted;
}
