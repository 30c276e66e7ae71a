import type { SessionState } from './working-state.ts';

/** The latest time that a session knows of. */
export const latestTimeIn = (session: SessionState): number =>
  Math.max(
    session.lastActiveAt,
    session.changedAt,
    session.answeredAt,
    session.revivedAt,
    session.end?.at ?? 0,
    session.registry?.readAt ?? 0,
  );

/** A session with all its times moved back. After the clock is set back, whatever happens would else seem older than they are. */
export function setBack(session: SessionState, ms: number): SessionState {
  // 0 stands for "never", and null for "not yet".
  const move = <Item>(item: Item, ...fields: (keyof NonNullable<Item>)[]): Item => {
    if (!item) return item;
    const moved = fields.flatMap((field) =>
      typeof item[field] === 'number' && item[field] > 0 ? [[field, item[field] - ms]] : [],
    );
    return { ...item, ...Object.fromEntries(moved) };
  };
  const { outcomes, notes } = session;
  return {
    ...move(
      session,
      'startedAt',
      'changedAt',
      'lastActiveAt',
      'lastHookAt',
      'revivedAt',
      'stopBlockedAt',
      'firstStopAt',
      'answeredAt',
      'promptWrittenAt',
    ),
    status: move(session.status, 'since'),
    busyAt: move(session.busyAt, 'hook', 'transcript'),
    idleAt: move(session.idleAt, 'hook', 'transcript', 'registry'),
    registry: move(session.registry, 'at', 'readAt'),
    end: move(session.end, 'at'),
    tentativeReply: move(session.tentativeReply, 'at'),
    compaction: move(session.compaction, 'at'),
    firstPrompt: move(session.firstPrompt, 'at'),
    prompt: move(session.prompt, 'at'),
    asked: move(session.asked, 'at'),
    background: move(session.background, 'at'),
    context: move(session.context, 'at'),
    outcomes: {
      done: move(outcomes.done, 'at'),
      error: move(outcomes.error, 'at'),
      interrupted: move(outcomes.interrupted, 'at'),
    },
    turns: session.turns.map((turn) => move(turn, 'endedAt')),
    calls: session.calls.map((call) => move(call, 'at', 'endedAt', 'resumedAt')),
    requests: session.requests.map((request) => move(request, 'at', 'shownAt')),
    subagents: session.subagents.map((subagent) => move(subagent, 'startedAt', 'endedAt')),
    tasks: session.tasks.map((task) => move(task, 'at')),
    files: session.files.map((file) => move(file, 'at')),
    question: move(session.question, 'at'),
    proposal: move(session.proposal, 'at'),
    promptedAt: move(session.promptedAt, 'user', 'system'),
    said: session.said.map((words) => move(words, 'at')),
    notes: move(notes, 'seenAt', 'unreadAt', 'dismissedAt'),
  };
}
