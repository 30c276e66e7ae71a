// Sessions and events in the shapes that clients of the WebSockets read.

import type { Services } from '../../adapters/adapters.ts';
import type { Describe } from '../../adapters/describe.ts';
import type { JsonObject } from '../../lib/json.ts';
import { isoTime } from '../../lib/text.ts';
import { type LoggedEvent, standsForHook } from '../../state/event.ts';
import { projectOf } from '../../state/project.ts';
import { type Session, sessionKey, type WaitingReason } from '../../state/session.ts';
import type { SessionView } from '../../state/view-schema.ts';

type Deps = Pick<Services, 'machines' | 'present' | 'adapters'>;

export interface FeedSession {
  type: string;
  id: string;
  session_id: string;
  project: string;
  cwd: string | null;
  updated_at: string;
  status: 'running' | 'waiting_input' | 'stopped';
  attention_level: number;
  waiting_reason?: WaitingReason | 'stop';
  question_text?: string;
  question_options?: string[];
  question_selected?: number;
  tmux?: { session: string; window: string; pane: string; is_attached: boolean };
  pane_capture?: string;
  /** Only for a session on another machine, as is `stale`. */
  machine?: string;
  stale?: boolean;
}

const STATUS = { idle: 'waiting_input', waiting: 'waiting_input', processing: 'running', ended: 'stopped' } as const;

export function feedSession(session: Session, { present, machines, adapters }: Deps): FeedSession {
  const { id, machineId, status } = session;
  const view = present.view(session);
  const reason = status.state === 'idle' ? 'stop' : (status.reason ?? undefined);
  const isLocal = machineId === machines.localId;
  const { tmux } = view.display;
  return {
    type: adapters.of(session).feedType ?? session.cli,
    id: isLocal ? id : sessionKey(session),
    session_id: id,
    project: projectOf(session),
    cwd: view.cwd,
    updated_at: isoTime(Math.max(session.lastActiveAt, status.since)),
    status: STATUS[status.state],
    attention_level: reason === 'permission_prompt' ? 2 : Number(reason !== undefined),
    waiting_reason: reason,
    ...questionOf(view, adapters.describe(session)),
    ...(tmux && { tmux: { session: tmux.session, window: tmux.window, pane: tmux.pane, is_attached: tmux.attached } }),
    ...(!isLocal && { machine: view.machine, stale: view.stale }),
  };
}

/** The first question, when several are asked at once. */
function questionOf({ requests: [request] }: SessionView, describe: Describe): Partial<FeedSession> {
  const [question] = (request?.reason === 'askUserQuestion' && describe.request(request).questions) || [];
  if (!question?.text) return {};
  return {
    question_text: question.text,
    question_options: question.options.map(({ label }) => label),
    question_selected: request?.selected_index ?? 0,
  };
}

/** `dev:1.0`. A bare pane id, which is all that is known until tmux has been asked, is not a target. */
export function tmuxTarget(view: SessionView | undefined): string | null {
  const pane = view?.tmux_pane;
  return pane && /^.+:\d+\.\d+$/.test(pane) ? pane : null;
}

/** What /ws/events says about an entry; undefined for one that is Headspace's own bookkeeping. */
export function feedEvent(
  entry: LoggedEvent,
  session: SessionView | undefined,
  { machines, adapters }: Deps,
): JsonObject | undefined {
  const { type, kind, data } = entry;
  const about = { machineId: machines.labelOf(entry.machineId), sessionId: tmuxTarget(session) };
  const payload = { data: { session_id: entry.sessionId, ...data }, timestamp: Math.floor(entry.at) };
  if (kind === 'headspace')
    return type === 'SubagentResult' ? { type: 'agent_completed', ...about, ...payload } : undefined;
  if (!standsForHook(entry)) return undefined;
  const matcher = adapters.of(entry).hooks?.matcherOf?.(data) ?? null;
  return { type: 'hook_event', ...about, hookEventName: type, matcher, ...payload };
}
