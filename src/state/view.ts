// From the reducer's working state to the session that everyone else sees.

import { isoTime } from '../lib/text.ts';
import { hasLostFolder, hasNoTerminal, type Unavailable, unavailableActions } from './action.ts';
import { isRunning, lastIdleAt, lastOutcome, openCalls, retries, sendsNoHooks, taskList } from './activity.ts';
import { isCutOff, isStarting, isUnfinished, marksOf, needOf, pendingPrompt, titleOf } from './board.ts';
import { outcomeOf } from './outcome.ts';
import { projectOf } from './project.ts';
import { isLive, type RelayedSession } from './session.ts';
import { openRequests } from './status.ts';
import type { Usage } from './usage.ts';
import type { FileChange, RequestView, SessionView, UsageJson } from './view-schema.ts';
import type { Request, SessionState, ToolCall } from './working-state.ts';

/** What a session's adapter adds to its view. */
export interface CliTraits {
  hasHooks: boolean;
  unsupported: Unavailable;
  steersByPane: boolean;
  /** What would let it be steered with no pane. */
  steeringAdvice: string | undefined;
  /** The size of the context window, for as long as the CLI has not told it. */
  assumedWindow: number | undefined;
  resume: SessionView['display']['resume'];
  planModes: string[];
  editMode(request: Request): string | undefined;
  unaskedMode: string | null;
  /** When its hooks were installed, if they are. Asked only of a session that sends none. */
  hooksInstalledAt(): number | undefined;
  /** Undefined for a request that changes no file, and null if the file cannot be read. */
  fileChange(request: Request): FileChange | null | undefined;
}

const FINISHED_CALLS_SHOWN = 3;
// A running session takes this long to pick up new hooks.
const PICK_UP_MS = 5000;
// A line can be dated a little after the hook that followed it.
const TRANSCRIPT_SKEW_MS = 1000;

/** The machine's label, its staleness and the context's zone depend on who shows it, so the presenter sets them. */
export function viewOf(session: SessionState, traits: CliTraits): SessionView {
  const { attributes, status, notes, context, lastCheck } = session;
  const { summary, conflicts = [] } = notes.review ?? {};
  const end = status.state === 'ended' ? session.end : null;
  const [turn, need] = [lastOutcome(session), needOf(session)];
  const last_turn = turn && { outcome: turn.kind, message: turn.message, error: turn.error, at: isoTime(turn.at) };

  const window = context.window ?? traits.assumedWindow;
  return {
    session_id: session.id,
    agent_id: session.cardId,
    cli: session.cli,
    machine: '',
    machine_id: session.machineId,
    stale: false,
    project: projectOf(session),
    repository: session.repository,
    cwd: attributes.cwd ?? null,
    title: titleOf(session),
    branch: attributes.branch ?? null,
    model: attributes.model ?? null,
    pid: attributes.process?.pid ?? null,
    tmux_pane: paneOf(session),
    state: status.state,
    waiting_reason: status.reason,
    needs_you: need,
    closing_question: (need === 'question' && session.question?.text) || null,
    source: status.source,
    confidence: status.confidence,
    hooks_missing: traits.hasHooks && sendsNoHooks(session),
    state_since: isoTime(status.since),
    started_at: isoTime(session.startedAt),
    last_active_at: isoTime(session.lastActiveAt),
    ended_at: end && isoTime(end.at),
    end_reason: end?.reason ?? null,
    cut_off: isCutOff(session),
    unfinished: isUnfinished(session),
    launch: launchView(session),
    duration_ms: end && Math.max(0, Math.round(end.at - session.startedAt)),
    prompt: pendingPrompt(session) ?? session.prompt?.text ?? null,
    last_turn,
    running_tools: (status.state === 'idle' ? [] : openCalls(session)).map(callView),
    subagents: session.subagents.map((subagent) => {
      const { id, type, task, background } = subagent;
      return { id, type, task, background, running: isRunning(session, subagent) };
    }),
    background_tasks: end || hasLostTasks(session) ? [] : session.background.tasks,
    tasks: taskList(session).map(({ id, subject, status }) => ({ id, subject, status })),
    files_written: session.files.map(({ path }) => path),
    changes: summary
      ? { ...summary, conflicts_with: [...new Set(conflicts.flatMap(({ agent_id }) => agent_id ?? []))] }
      : null,
    failed_check: lastCheck?.failed && lastCheck.at >= (session.prompt?.at ?? 0) ? lastCheck.command : null,
    pull_request: session.pullRequest,
    requests: openRequests(session).map((request) => requestView(request, session)),
    collisions: (notes.collisions ?? []).map((it) => ({
      path: it.path,
      session_id: it.sessionId,
      agent_id: it.cardId,
    })),
    queued_prompts: (notes.prompts ?? []).map(({ id, text, status, detail, at }) => ({
      id,
      text,
      status,
      detail,
      at: isoTime(at),
    })),
    unavailable: unavailableActions(session, traits),
    usage: usageJson(session.usage),
    context:
      context.tokens === null || !window
        ? null
        : { tokens: context.tokens, window, window_known: context.window !== null, zone: 'green' },
    display: displayOf(session, traits),
  };
}

/** Background tasks end with the process that ran them. A session that only timed out may still have its process. */
const hasLostTasks = ({ end, background }: SessionState): boolean =>
  end !== null && end.source !== 'timeout' && background.at <= end.at;

export const usageJson = ({ input, output, cacheRead, cacheWrite, cost, knownCost, incomplete }: Usage): UsageJson => ({
  input_tokens: input,
  output_tokens: output,
  cache_read_tokens: cacheRead,
  cache_write_tokens: cacheWrite,
  cost_usd: cost === null ? null : Number(cost.toFixed(8)),
  known_cost_usd: Number(knownCost.toFixed(8)),
  incomplete,
});

/** For a reader who may not see the user's files. A request then shows only what the agent has sent. */
export const withoutSource = (view: SessionView): SessionView => ({
  ...view,
  display: { ...view.display, file_changes: {} },
});

/** A view as the session that a hub keeps. */
export function relayedSession(view: SessionView): RelayedSession {
  const { machine_id: machineId, session_id: id, agent_id: cardId, cli, state, source, confidence, display } = view;
  const status = { state, reason: view.waiting_reason, source, confidence, since: display.since };
  return {
    machineId,
    id,
    cli,
    cardId,
    status,
    root: display.root,
    projectPath: display.project_path,
    lastActiveAt: Date.parse(view.last_active_at),
    view,
  };
}

function displayOf(session: SessionState, traits: CliTraits): SessionView['display'] {
  const requests = openRequests(session);
  const changes = requests.map((request) => [request.id, traits.fileChange(request)] as const);
  const { attributes, prompt, notes } = session;
  const resetsAt = lastOutcome(session)?.resetsAt;
  const finished = session.calls.filter(({ at, endedAt }) => endedAt !== null && at >= (prompt?.at ?? 0));
  return {
    root: session.root,
    project_path: session.projectPath,
    since: session.status.since,
    ...marksOf(session),
    reply_ending: lastOutcome(session)?.ending ?? null,
    unasked_mode: traits.unaskedMode,
    idle_at: lastIdleAt(session),
    answered_at: session.answeredAt,
    titled_by_prompt:
      !notes.title &&
      !attributes.name &&
      prompt?.text === session.firstPrompt?.text &&
      !(prompt && notes.start?.prompt),
    reply_is_older: prompt?.isLocal === true && prompt.at > (session.outcomes.done?.at ?? 0),
    compacting: session.compaction !== null,
    retries: retries(session),
    stopped_by_limit: resetsAt ? { resets_at: resetsAt, goes_on: isLive(session) && !hasNoTerminal(session) } : null,
    limits: notes.limits ?? [],
    finished_calls: finished.slice(-FINISHED_CALLS_SHOWN).map((call) => ({
      tool: call.tool,
      subject: call.subject,
      // A call's result can trail the word that it is over, and must not flash as denied meanwhile.
      outcome: call.ends.some(({ basis }) => basis !== 'omission') ? outcomeOf(call.ends, call) : null,
    })),
    file_changes: Object.fromEntries(changes.flatMap(([id, change]) => (change === undefined ? [] : [[id, change]]))),
    plan_modes: traits.planModes,
    edit_modes: Object.fromEntries(requests.map((request) => [request.id, traits.editMode(request) ?? null])),
    needs_restart:
      isLive(session) &&
      sendsNoHooks(session) &&
      (prompt?.at ?? 0) > (traits.hooksInstalledAt() ?? Infinity) + PICK_UP_MS,
    waiting_calls: requests.flatMap(({ callId }) => callId ?? []),
    tmux: notes.tmux,
    in_tmux: Boolean(attributes.terminal?.tmuxPane),
    conflicts: notes.review?.conflicts ?? [],
    steering_advice: (isLive(session) && !notes.hasMod && !isStarting(session) && traits.steeringAdvice) || null,
    failed_task: (notes.start?.status === 'failed' && notes.start.task) || null,
    removable_worktree: notes.worktree?.isRemovable && !isLive(session) ? notes.worktree.path : null,
    resume: hasLostFolder(session) ? null : traits.resume,
  };
}

function launchView(session: SessionState): SessionView['launch'] {
  const { start } = session.notes;
  // The user has since started it by themselves.
  if (!start || (start.status === 'failed' && isLive(session))) return null;
  const { status, detail, at } = start;
  const attach = isLive(session) || isStarting(session) ? start.attach : null;
  return { status, detail, attach, prompt: pendingPrompt(session) ?? null, at: isoTime(at) };
}

/** `session:window.pane` once tmux has been asked, and until then whatever was reported. */
const paneOf = ({ notes: { tmux }, attributes }: SessionState): string | null =>
  tmux
    ? `${tmux.session}:${tmux.window}.${tmux.pane}`
    : (attributes.reportedPane ?? attributes.terminal?.tmuxPane ?? null);

const callView = ({
  id,
  tool,
  subject,
  subagentId,
  at,
  resumedAt,
}: ToolCall): SessionView['running_tools'][number] => ({
  id,
  name: tool,
  summary: subject,
  subagent_id: subagentId,
  since: isoTime(resumedAt ?? at),
});

/** What an agent wrote just before it asked: in this turn, and with no whole call in between. */
function saidBefore({ subagentId, callId, at }: Request, session: SessionState): string | null {
  const words = session.said.find((said) => said.subagentId === subagentId);
  if (!words || words.at > at + TRANSCRIPT_SKEW_MS || (!subagentId && words.at <= lastIdleAt(session))) return null;
  const startedAt = session.calls.find(({ id }) => id === callId)?.at ?? at;
  const isBetween = (call: ToolCall): boolean =>
    call.subagentId === subagentId &&
    call.at >= words.at &&
    (call.endedAt ?? Infinity) <= startedAt &&
    call.id !== callId;
  return session.calls.some(isBetween) ? null : words.text;
}

const requestView = (request: Request, session: SessionState): RequestView => ({
  id: request.id,
  reason: request.reason,
  tool_name: request.tool,
  tool_input: request.input,
  summary: request.subject,
  said_before: saidBefore(request, session),
  answerable: request.held,
  always: request.grants.length > 0 ? request.grants : null,
  subagent_id: request.subagentId,
  selected_index: request.selectedIndex,
  since: isoTime(request.at),
});
