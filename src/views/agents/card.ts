import type { Core } from '../../core.ts';
import type { RequestJson, SessionJson } from '../../present/schemas.ts';
import { type Group, groupOf } from '../../state/board.ts';
import { type Gauge, gaugeOf } from '../../state/gauge.ts';
import type { Session } from '../../state/session.ts';
import { clip, oneLine } from '../../text.ts';
import { longDuration } from '../browser/durations.js';
import { relativePath, type Tone } from '../format.ts';
import { markdown } from '../markdown.ts';
import { type RequestView, requestView } from './request.ts';

interface Step {
  tool: string;
  subject: string;
  failed?: boolean;
  /** Set while it runs. */
  since?: number;
}

/** What `agents/card.eta` is drawn from. */
interface CardView {
  now: number;
  session: SessionJson;
  group: Group;
  tone: Tone;
  title: string;
  /** Null if the title says the same. */
  prompt: string | null;
  /** What matters in its state, in one line. */
  gist: string;
  /** How long an ended session ran. */
  lifetime: string | null;
  requests: { request: RequestJson; view: RequestView }[];
  /** The last few calls of this turn, then those that are running. */
  steps: Step[];
  /** What it is doing while no tool runs. */
  activity: string | null;
  replyHtml: string | null;
  error: { name: string; message: string } | null;
  gauge: Gauge | null;
  showsMachine: boolean;
}

const TONES: Record<Group, Tone> = {
  needs_you: 'amber',
  finished: 'green',
  working: 'blue',
  idle: 'grey',
  ended: 'grey',
};
const STEPS_SHOWN = 4;
const LONGEST_PROMPT = 400;
const LONGEST_REPLY = 800;
const LONGEST_ERROR = 4000;

export function cardView(record: Session, { present, machines, config, clock }: Core): CardView {
  const session = present.session(record);
  const group = groupOf(record);
  const turn = session.last_turn;
  const error =
    turn?.outcome === 'error'
      ? { name: oneLine(turn.error ?? '', 60).replaceAll('_', ' '), message: clip(turn.message ?? '', LONGEST_ERROR) }
      : null;
  const reply = turn?.outcome === 'done' && turn.message ? clip(turn.message, LONGEST_REPLY) : null;
  const prompt = session.prompt && clip(session.prompt, LONGEST_PROMPT);
  // A session with no name is titled by its first prompt, which is not said twice.
  const isFirst = !record.attributes.name && session.prompt === record.firstPrompt?.text;
  const title = (isFirst && prompt) || (session.title ?? session.project);
  const steps = group === 'working' ? stepsOf(record, session) : [];
  const parts = {
    requests: session.requests.map((request) => ({ request, view: requestView(request, session.cwd) })),
    steps,
    activity: steps.some(({ since }) => since) ? null : activityOf(record, session),
    error,
  };
  return {
    ...parts,
    now: clock.now(),
    session,
    group,
    tone: error && group === 'needs_you' ? 'red' : TONES[group],
    title,
    prompt: prompt === title ? null : prompt,
    gist: oneLine(gistOf(parts) ?? reply?.replace(/\*\*|`|^#+ /gm, '') ?? ''),
    lifetime: session.duration_ms === null ? null : longDuration(session.duration_ms),
    replyHtml: reply && markdown(reply),
    gauge: gaugeOf(record, config.context),
    showsMachine: machines.all().length > 1,
  };
}

function stepsOf({ calls, prompt }: Session, { running_tools, cwd }: SessionJson): Step[] {
  const running = running_tools
    .slice(-STEPS_SHOWN)
    .map(({ name, summary, since }) => ({ tool: name, subject: relativePath(summary, cwd), since: Date.parse(since) }));
  const done = calls
    .filter(({ at, endedAt }) => endedAt !== null && at >= (prompt?.at ?? 0))
    .map(({ tool, subject, failed }) => ({ tool, subject: relativePath(subject, cwd), failed }));
  return [...done.slice(1 - STEPS_SHOWN), ...running].slice(-STEPS_SHOWN);
}

function activityOf({ compaction }: Session, { state, last_turn, subagents, prompt }: SessionJson): string | null {
  if (last_turn?.outcome === 'interrupted') return 'Interrupted';
  if (state === 'idle' && !last_turn && !prompt) return 'Ready for a prompt';
  if (state !== 'processing') return null;
  if (compaction) return 'Compacting the conversation…';
  return subagents.some(({ running }) => running) ? 'A subagent is working…' : 'Thinking…';
}

function gistOf({
  requests,
  error,
  steps,
  activity,
}: Pick<CardView, 'requests' | 'error' | 'steps' | 'activity'>): string | null {
  const labelled = (...words: string[]): string => words.filter(Boolean).join(': ');
  const asked = requests[0]?.view;
  const running = steps.findLast(({ since }) => since);
  if (asked) return labelled(asked.heading, asked.gist);
  if (error) return labelled('Failed', error.message || error.name);
  return running ? labelled(running.tool, running.subject) : activity;
}
