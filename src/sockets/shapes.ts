// Sessions and events in the shapes that clients of the WebSockets read.
import type { Entry } from '../events/entry.ts';
import { type JsonObject, objectsOf, textOf } from '../json.ts';
import { paneOf } from '../present/presenter.ts';
import { projectOf } from '../state/board.ts';
import { type Session, sessionKey, type WaitingReason } from '../state/session.ts';
import { openRequests } from '../state/status.ts';
import { isoTime } from '../text.ts';
import type { Machines } from '../tracker/machines.ts';

export interface FeedSession {
  type: 'claude_code';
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

export function feedSession(session: Session, machines: Machines): FeedSession {
  const { id, machineId, status, attributes, notes } = session;
  const reason = status.state === 'idle' ? 'stop' : (status.reason ?? undefined);
  const isLocal = machineId === machines.localId;
  const { tmux } = notes;
  return {
    type: 'claude_code',
    id: isLocal ? id : sessionKey(session),
    session_id: id,
    project: projectOf(session),
    cwd: attributes.cwd ?? null,
    updated_at: isoTime(Math.max(session.lastActiveAt, status.since)),
    status: STATUS[status.state],
    attention_level: reason === 'permission_prompt' ? 2 : Number(reason !== undefined),
    waiting_reason: reason,
    ...questionOf(session),
    ...(tmux && { tmux: { session: tmux.session, window: tmux.window, pane: tmux.pane, is_attached: tmux.attached } }),
    ...(!isLocal && { machine: machines.labelOf(machineId), stale: machines.get(machineId)?.online === false }),
  };
}

/** The first question, when several are asked at once. */
function questionOf(session: Session): Partial<FeedSession> {
  const [request] = openRequests(session);
  if (request?.reason !== 'askUserQuestion') return {};
  const [question] = objectsOf(request.input.questions);
  const text = textOf(question?.question);
  if (!text) return {};
  return {
    question_text: text,
    question_options: objectsOf(question?.options).flatMap(({ label }) => textOf(label) ?? []),
    question_selected: request.selectedIndex ?? 0,
  };
}

/** `dev:1.0`. A bare pane id, which is all that is known until tmux has been asked, is not a target. */
export function tmuxTarget(session: Session | undefined): string | null {
  const pane = session && paneOf(session);
  return pane && /^.+:\d+\.\d+$/.test(pane) ? pane : null;
}

/** What /ws/events says about an entry; undefined for one that is Headspace's own bookkeeping. */
export function feedEvent(entry: Entry, session: Session | undefined, machines: Machines): JsonObject | undefined {
  const { type, source, data } = entry;
  const about = { machineId: machines.labelOf(entry.machineId), sessionId: tmuxTarget(session) };
  const payload = { data: { session_id: entry.sessionId, ...data }, timestamp: Math.floor(entry.at) };
  if (source === 'headspace')
    return type === 'SubagentResult' ? { type: 'agent_completed', ...about, ...payload } : undefined;
  if (type === 'StateChange') return undefined;
  const matcher = textOf(data.tool_name) ?? textOf(data.source) ?? null;
  return { type: 'hook_event', ...about, hookEventName: type, matcher, ...payload };
}
