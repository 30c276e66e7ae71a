import type { Services } from '../../adapters/adapters.ts';
import { longDuration } from '../../lib/durations.js';
import { clip, oneLine, relativePath } from '../../lib/text.ts';
import { type Group, groupOf, isStarting, isUnread, startProblem } from '../../state/board.ts';
import { type CallOutcome, callLabel } from '../../state/facts.ts';
import { folderName, projectNames } from '../../state/project.ts';
import type { Session } from '../../state/session.ts';
import type { RequestView, SessionView } from '../../state/view-schema.ts';
import type { Tone } from '../format.ts';
import { markdown } from '../markdown.ts';
import { errorName } from './failures.ts';
import type { CardNames } from './names.ts';
import { layOut, type RequestLayout } from './request.ts';

type Deps = Pick<Services, 'clock' | 'present' | 'adapters'>;

interface Step {
  tool: string;
  icon: string;
  subject: string;
  outcome?: CallOutcome | null;
  /** Set while it runs. */
  since?: number;
}

/** What `agents/card.eta` is drawn from. */
interface CardView extends CardNames {
  now: number;
  session: SessionView;
  group: Group;
  tone: Tone;
  stateLabel: string;

  projectNames: string[];
  worktree: string | null;
  title: string;
  /** Null if the title says the same. */
  prompt: string | null;
  /** What matters in its state, in one line. */
  gist: string;
  /** How long an ended session ran. */
  lifetime: string | null;
  requests: { request: RequestView; view: RequestLayout }[];
  /** The last few calls of this turn, then those that are running. */
  steps: Step[];
  /** What it is doing while no tool runs. */
  activity: string | null;
  /** The last reply, or the end of a long one. */
  replyHtml: string | null;
  isLongReply: boolean;
  isUnread: boolean;
  /** Its reply box is open without being asked for. */
  awaitsReply: boolean;
  isStarting: boolean;
  /** The command that opens the terminal which Headspace gave it. */
  attach: string | null;
  /** The terminal is needed now, so that command is not left behind More. */
  showsAttach: boolean;
  error: { name: string; message: string } | null;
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
// A reply within both surely fits its card.
const SHORT_REPLY = { characters: 90, lines: 2 };
const LONGEST_ERROR = 4000;

/** With `showsSource`, a request's diff has lines of the file itself. */
export function cardView(record: Session, names: CardNames, deps: Deps, showsSource: boolean): CardView {
  const { present, adapters, clock } = deps;
  const session = present.view(record);
  const group = groupOf(record);
  const turn = session.last_turn;
  const error =
    turn?.outcome === 'error'
      ? { name: errorName(turn.error), message: clip(turn.message ?? '', LONGEST_ERROR) }
      : null;
  const isAnswered = turn?.outcome === 'done' && !session.display.reply_is_older;
  const reply = (isAnswered && (session.display.reply_ending ?? turn.message)) || null;
  const prompt = session.prompt && clip(session.prompt, LONGEST_PROMPT);
  // A session with no name is titled by its first prompt, which is not said twice.
  const title = (session.display.titled_by_prompt && prompt) || (session.title ?? session.project);
  const steps =
    group === 'working' ? stepsOf(session).map((step) => ({ ...step, icon: adapters.iconOf(step.tool) })) : [];
  const parts = {
    requests: session.requests.map((request) => ({
      request,
      view: layOut(request, session, adapters.describe(session), { showsSource }),
    })),
    steps,
    activity: steps.some(({ since }) => since) ? null : activityOf(session),
    error,
  };
  return {
    ...parts,
    now: clock.now(),
    session,
    group,
    tone:
      session.needs_you === 'error'
        ? 'red'
        : (session.cut_off && group === 'ended') ||
            (session.failed_check && group === 'finished') ||
            wasCutShort(session)
          ? 'orange'
          : TONES[group],
    stateLabel: stateLabel(session, isStarting(record)),
    ...names,
    projectNames: projectNames(record),
    worktree: session.repository?.worktree ? folderName(session.repository.worktree) : null,
    title,
    prompt: prompt === title ? null : prompt,
    gist: oneLine(
      startProblem(session) ??
        gistOf(parts) ??
        session.closing_question ??
        (reply && turn?.message?.replace(/\*\*|`|^#+ /gm, '')) ??
        '',
    ),
    lifetime: session.duration_ms === null ? null : longDuration(session.duration_ms),
    replyHtml: reply && reply.trim() !== session.closing_question ? markdown(reply) : null,
    isLongReply:
      reply !== null && (reply.length > SHORT_REPLY.characters || reply.split('\n').length > SHORT_REPLY.lines),
    isUnread: isUnread(record),
    awaitsReply: session.state === 'idle' && (group === 'needs_you' || group === 'finished' || wasCutShort(session)),
    isStarting: isStarting(record),
    attach: session.launch?.attach ?? null,
    showsAttach:
      isStarting(record) ||
      (!turn && group === 'working') ||
      session.requests.some(({ answerable }) => !answerable) ||
      Boolean(session.unavailable.prompt),
  };
}

/** The API calls a session whose turn failed idle, which in red would puzzle a reader. */
function stateLabel({ state, last_turn, cut_off, display }: SessionView, isComingUp: boolean): string {
  if (isComingUp && (state === 'idle' || state === 'ended')) return 'STARTING';
  if (cut_off) return 'CUT OFF';
  return (state === 'idle' && last_turn?.outcome === 'error') || (state === 'ended' && display.failed_task)
    ? 'FAILED'
    : state.toUpperCase();
}

function stepsOf({ running_tools, cwd, display }: SessionView): Omit<Step, 'icon'>[] {
  const running = running_tools
    .slice(-STEPS_SHOWN)
    .map(({ name, summary, since }) => ({ tool: name, subject: relativePath(summary, cwd), since: Date.parse(since) }));
  const done = display.finished_calls.map((call) => ({ ...call, subject: relativePath(call.subject, cwd) }));
  return [...done, ...running].slice(-STEPS_SHOWN);
}

/** It has been resumed, and does not take its work up again by itself. */
const wasCutShort = (session: SessionView): boolean =>
  session.launch?.status === 'started' && session.unfinished === true;

function activityOf(session: SessionView): string | null {
  const { state, last_turn, subagents, prompt, display, launch } = session;
  if (launch && launch.status !== 'started' && state !== 'processing')
    return launch.status === 'starting' ? 'Starting…' : null;
  if (last_turn?.outcome === 'interrupted') return 'Interrupted';
  if (state === 'idle' && !last_turn && !prompt) return 'Ready for a prompt';
  if (wasCutShort(session)) return 'Its last turn was cut off. Tell it to go on';
  if (state !== 'processing') return null;
  if (display.retries > 0)
    return `Retrying after ${display.retries > 1 ? `${display.retries} API errors` : 'an API error'}…`;
  if (display.compacting) return 'Compacting the conversation…';
  return subagents.some(({ running }) => running) ? 'A subagent is working…' : 'Thinking…';
}

function gistOf({
  requests,
  error,
  steps,
  activity,
}: Pick<CardView, 'requests' | 'error' | 'steps' | 'activity'>): string | null {
  const asked = requests[0]?.view;
  const running = steps.findLast(({ since }) => since);
  if (asked) return callLabel(asked.heading, asked.gist);
  if (error) return callLabel('Failed', error.message || error.name);
  return running ? callLabel(running.tool, running.subject) : activity;
}
