import type { Config } from '../config/schema.ts';
import type { Entry } from '../events/entry.ts';
import { alwaysGrants, unavailableActions } from '../state/action.ts';
import { isRunning, lastOutcome, openCalls, sendsNoHooks, taskList } from '../state/activity.ts';
import { projectOf, titleOf } from '../state/board.ts';
import { gaugeOf } from '../state/gauge.ts';
import type { Request, Session, Usage } from '../state/session.ts';
import { openRequests } from '../state/status.ts';
import { isoTime } from '../text.ts';
import type { Machines } from '../tracker/machines.ts';
import type { EventJson, RequestJson, SessionJson, UsageJson } from './schemas.ts';

/** Gives sessions and events their public shapes. */
export class Presenter {
  readonly #machines: Machines;
  readonly #config: Config;

  constructor(machines: Machines, config: Config) {
    this.#machines = machines;
    this.#config = config;
  }

  /** Its `requests` carry raw input, which must stay out of exports and webhooks. */
  session(session: Session): SessionJson {
    const { attributes, status, notes } = session;
    const stale = this.#machines.get(session.machineId)?.online === false;
    const end = status.state === 'ended' ? session.end : null;
    const gauge = gaugeOf(session, this.#config.context);
    return {
      session_id: session.id,
      agent_id: session.agentId,
      machine: this.#machines.labelOf(session.machineId),
      machine_id: session.machineId,
      stale,
      project: projectOf(session),
      cwd: attributes.cwd ?? null,
      title: titleOf(session),
      branch: attributes.branch ?? null,
      model: attributes.model ?? null,
      pid: attributes.process?.pid ?? null,
      tmux_pane: paneOf(session),
      state: status.state,
      waiting_reason: status.reason,
      source: status.source,
      confidence: status.confidence,
      hooks_missing: sendsNoHooks(session),
      state_since: isoTime(status.since),
      started_at: isoTime(session.startedAt),
      last_active_at: isoTime(session.lastActiveAt),
      ended_at: end && isoTime(end.at),
      end_reason: end?.reason ?? null,
      duration_ms: end && Math.max(0, Math.round(end.at - session.startedAt)),
      ...workJson(session),
      requests: openRequests(session).map((request) => requestJson(request, stale)),
      collisions: (notes.collisions ?? []).map(({ path, sessionId, agentId }) => ({
        path,
        session_id: sessionId,
        agent_id: agentId,
      })),
      queued_prompts: (notes.prompts ?? []).map(({ id, text, status, detail }) => ({ id, text, status, detail })),
      unavailable: unavailableActions(session),
      usage: usageJson(session.usage),
      context: gauge && {
        tokens: gauge.tokens,
        window: gauge.window,
        window_known: gauge.windowKnown,
        zone: gauge.zone,
      },
    };
  }

  event({ id, at, machineId, sessionId, project, type, source, summary, data }: Entry): EventJson {
    return {
      id,
      at: isoTime(at),
      machine: this.#machines.labelOf(machineId),
      session_id: sessionId,
      project,
      type,
      source,
      summary,
      data,
    };
  }
}

export const usageJson = ({ input, output, cacheRead, cacheWrite, cost }: Usage): UsageJson => ({
  input_tokens: input,
  output_tokens: output,
  cache_read_tokens: cacheRead,
  cache_write_tokens: cacheWrite,
  cost_usd: cost === null ? null : Number(cost.toFixed(8)),
});

/** `session:window.pane` once tmux has been asked, and until then whatever was reported. */
export function paneOf({ notes: { tmux }, attributes }: Session): string | null {
  return tmux
    ? `${tmux.session}:${tmux.window}.${tmux.pane}`
    : (attributes.reportedPane ?? attributes.terminal?.tmuxPane ?? null);
}

type WorkJson = Pick<
  SessionJson,
  'prompt' | 'last_turn' | 'running_tools' | 'subagents' | 'background_tasks' | 'tasks' | 'files_written'
>;

function workJson(session: Session): WorkJson {
  const { state } = session.status;
  const outcome = lastOutcome(session);
  const calls = state === 'idle' ? [] : openCalls(session);
  return {
    prompt: session.prompt?.text ?? null,
    last_turn: outcome && {
      outcome: outcome.kind,
      message: outcome.message,
      error: outcome.error,
      at: isoTime(outcome.at),
    },
    running_tools: calls.map(({ id, tool, subject, subagentId, at }) => ({
      id,
      name: tool,
      summary: subject,
      subagent_id: subagentId,
      since: isoTime(at),
    })),
    subagents: session.subagents.map((subagent) => {
      const { id, type, task, background } = subagent;
      return { id, type, task, background, running: isRunning(session, subagent) };
    }),
    background_tasks: state === 'ended' ? [] : session.background.tasks,
    tasks: taskList(session).map(({ id, subject, status }) => ({ id, subject, status })),
    files_written: session.files.map(({ path }) => path),
  };
}

function requestJson(request: Request, stale: boolean): RequestJson {
  const grants = alwaysGrants(request);
  return {
    id: request.id,
    reason: request.reason,
    tool_name: request.tool,
    tool_input: request.input,
    answerable: request.held && !stale,
    always: grants.length > 0 ? grants : null,
    subagent_id: request.subagentId,
    selected_index: request.selectedIndex,
    since: isoTime(request.at),
  };
}
