// From a session's trusted events to what is worth remembering of it.

import { clip } from '../../lib/text.ts';
import type { LoggedEvent } from '../../state/event.ts';
import { type Fact, factIn } from '../../state/facts.ts';
import { reduce } from '../../state/reducer.ts';
import type { SessionView } from '../../state/view-schema.ts';
import { newSession } from '../../state/working-state.ts';
import type { Store } from '../../store/store.ts';
import { Decisions } from './decisions.ts';
import { type ReadWhole, walkHistory } from './history.ts';
import type { Memory, ResultJson } from './schemas.ts';

// No brief has room for more than this of the later prompts, nor for a longer one.
const PROMPT_CHARACTERS = 10_000;
const PROMPTS_READ = 200;
const FILES_KEPT = 100;
const RESULTS_KEPT = 12;
const LONGEST_SUMMARY = 500;
const RESULT_FILES_KEPT = 20;
const LIST_FACTS = new Set<Fact['kind']>(['task-changed', 'tasks-listed', 'subagent-started', 'subagent-linked']);

/** `firstPrompt` is from an earlier snapshot, since the event itself may have been pruned. */
export async function recall(
  store: Store,
  view: SessionView,
  results: ResultJson[],
  firstPrompt?: string,
): Promise<Memory> {
  const whole: ReadWhole = (outline) => store.events.get(outline.id) ?? outline;
  const [decisions, prompts, files] = [new Decisions(whole), [] as LoggedEvent[], new Set<string>()];
  // The session's own lists also hold what tokenless events said, so they are worked out again without those.
  let lists = newSession({ machineId: view.machine_id, id: view.session_id, cli: view.cli }, 0, 'transcript');
  let [agentType, delegations] = [null as string | null, 0];

  await walkHistory(store, lists, (event) => {
    decisions.add(event);
    agentType = factIn(event, 'started')?.agentType ?? agentType;
    if (factIn(event, 'turn-started')?.author === 'user') prompts.push(event);
    const { call, outcome } = factIn(event, 'call-ended') ?? {};
    if (call?.category === 'delegate' && outcome === 'ok') delegations++;
    for (const path of (outcome === 'ok' && call?.paths) || []) {
      files.delete(path);
      files.add(path);
    }
    const facts = event.facts.filter(({ kind }) => LIST_FACTS.has(kind));
    if (facts.length > 0)
      lists = reduce(lists, { ...event, source: 'transcript', facts }, { sessionTimeoutMs: Infinity });
  });

  const running = new Set(view.subagents.filter((subagent) => subagent.running).map(({ id }) => id));
  // An orchestrator delegates at least twice, and at least once for every three files that get changed.
  const orchestrates = delegations >= 2 && delegations * 3 >= files.size;
  return {
    template: orchestrates ? 'orchestrator' : agentType ? 'specialist' : 'developer',
    agent_type: agentType,
    ...promptsIn(prompts, whole, firstPrompt),
    ...decisions.memory(),
    open_tasks: lists.tasks
      .filter(({ status, subject }) => subject && (status === 'pending' || status === 'in_progress'))
      .map(({ subject, status }) => ({ subject, status })),
    files_changed: [...files].slice(-FILES_KEPT),
    running_subagents: lists.subagents
      .filter(({ id }) => running.has(id))
      .map(({ id, type, task }) => ({ subagent_id: id, type, task })),
    results: results.slice(-RESULTS_KEPT).map((result) => ({
      ...result,
      summary: result.summary && clip(result.summary, LONGEST_SUMMARY),
      files_changed: result.files_changed.slice(-RESULT_FILES_KEPT),
    })),
  };
}

function promptsIn(
  outlines: LoggedEvent[],
  whole: ReadWhole,
  earlierFirst?: string,
): Pick<Memory, 'first_prompt' | 'prompts'> {
  const wordsIn = (part: LoggedEvent[]): string[] =>
    part.flatMap((event) => factIn(whole(event), 'turn-started')?.text || []);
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
