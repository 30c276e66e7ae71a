// From a session's trusted events to what is worth remembering of it.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Entry } from '../events/entry.ts';
import { observe } from '../events/observe.ts';
import { isDelegation, isWriting } from '../events/tools.ts';
import type { Memory, ResultJson, Template } from '../present/context-schemas.ts';
import { runningSubagents } from '../state/activity.ts';
import { reduce } from '../state/reducer.ts';
import { newSession, type Session } from '../state/session.ts';
import { clip } from '../text.ts';
import { decisionsAndFailures } from './decisions.ts';
import { distinct, type History } from './history.ts';
import { userWords } from './payloads.ts';

// No brief has room for more than this of the later prompts, nor for a longer one.
const PROMPT_CHARACTERS = 10_000;
const PROMPTS_READ = 200;
const FILES_KEPT = 100;
const TASK_EVENTS_READ = 400;
const RESULTS_KEPT = 12;
const LONGEST_SUMMARY = 500;
const RESULT_FILES_KEPT = 20;

/** `firstPrompt` is from an earlier snapshot, since the event itself may have been pruned. */
export async function recall(
  session: Session,
  history: History,
  results: ResultJson[],
  firstPrompt?: string,
): Promise<Memory> {
  const { attributes, tasks, files, subagents } = replay(session, history);
  // Each of the three steps reads hundreds of payloads, so other sessions' hooks are answered between them.
  await nextTurn();
  const decided = decisionsAndFailures(history);
  await nextTurn();
  const running = new Set(runningSubagents(session).map(({ id }) => id));
  return {
    template: templateFor(history, attributes.agentType),
    agent_type: attributes.agentType ?? null,
    ...promptsIn(history, firstPrompt),
    ...decided,
    open_tasks: tasks
      .filter(({ status, subject }) => subject && (status === 'pending' || status === 'in_progress'))
      .map(({ subject, status }) => ({ subject, status })),
    files_changed: files.map(({ path }) => path),
    running_subagents: subagents
      .filter(({ id }) => running.has(id))
      .map(({ id, type, task }) => ({ subagent_id: id, type, task })),
    results: results.slice(-RESULTS_KEPT).map((result) => ({
      ...result,
      summary: result.summary && clip(result.summary, LONGEST_SUMMARY),
      files_changed: result.files_changed.slice(-RESULT_FILES_KEPT),
    })),
  };
}

/** The session's own lists also hold what tokenless events said, so they are worked out again without those. */
function replay({ machineId, id }: Session, history: History): Session {
  const outlines = [
    ...history.ofType('SessionStart').slice(-20),
    ...distinct(history.calls(isWriting)).slice(-FILES_KEPT),
    ...history.calls((tool) => tool === 'TodoWrite').slice(-20),
    ...history.calls((tool) => tool === 'TaskCreate' || tool === 'TaskUpdate').slice(-TASK_EVENTS_READ),
    ...history.ofType('TaskCreated', 'TaskCompleted').slice(-TASK_EVENTS_READ),
    ...history.calls(isDelegation).slice(-40),
    ...history.ofType('SubagentStart').slice(-40),
  ];
  const apply = (session: Session, { type: name, data: payload, at }: Entry): Session => {
    const observation = observe({ name, payload, raw: payload, at, source: 'transcript', requestId: '' });
    return reduce(session, observation, { sessionTimeoutMs: Infinity });
  };
  return history.read(outlines.sort((a, b) => a.id - b.id)).reduce(apply, newSession(machineId, id, 0, 'transcript'));
}

function promptsIn(history: History, earlierFirst: string | undefined): Pick<Memory, 'first_prompt' | 'prompts'> {
  const outlines = history.ofType('UserPromptSubmit');
  const wordsIn = (part: typeof outlines): string[] => history.read(part).flatMap(({ data }) => userWords(data) ?? []);
  const first = earlierFirst ?? wordsIn(outlines.slice(0, 20))[0] ?? null;
  const later = new Set<string>();
  let room = PROMPT_CHARACTERS;
  for (const words of wordsIn(outlines.slice(-PROMPTS_READ)).reverse()) {
    if (words === first || later.has(words) || words.length > room) continue;
    later.add(words);
    room -= words.length;
  }
  return { first_prompt: first, prompts: [...later].reverse() };
}

/** An orchestrator delegates at least twice, and at least once for every three files that get changed. */
function templateFor(history: History, agentType: string | undefined): Template {
  const delegations = history.calls(isDelegation).length;
  if (delegations >= 2 && delegations * 3 >= distinct(history.calls(isWriting)).length) return 'orchestrator';
  return agentType ? 'specialist' : 'developer';
}
