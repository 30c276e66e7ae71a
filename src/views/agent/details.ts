// What stands beside a session's turns.
import type { Core } from '../../core.ts';
import type { Entry } from '../../events/entry.ts';
import type { SessionJson } from '../../present/schemas.ts';
import { titleOf } from '../../state/board.ts';
import { gaugeOf } from '../../state/gauge.ts';
import type { Session, Source } from '../../state/session.ts';
import { tokenCount } from '../../state/usage.ts';
import { type ContextPlot, contextPlot } from './context-plot.ts';
import { resumeCommand } from './resume.ts';

interface StateLine {
  id: number;
  at: number;
  label: string;
  tone: string;
  source: string;
  unsure: boolean;
}

export interface Details {
  session: SessionJson;
  href: string;
  directory: string | null;
  tokens: number;
  resume: string | null;
  plot: ContextPlot | null;
  /** Where the present state is known from. A second source can confirm a state without changing it. */
  source: string;
  changes: StateLine[];
  others: { href: string; title: string; at: number }[];
}

const PLOTTED_REPLIES = 500;
const CHANGES_SHOWN = 8;
const SESSIONS_SHOWN = 20;

const SOURCES: Record<string, string> = {
  hook: 'a hook',
  registry: "Claude Code's registry",
  transcript: 'the transcript',
  process: 'its process',
  timeout: 'its silence',
} satisfies Record<Source, string>;

const STATES: Record<string, [label: string, tone: string]> = {
  processing: ['Working', 'blue'],
  permission_prompt: ['Asked permission', 'amber'],
  askUserQuestion: ['Asked a question', 'amber'],
  plan_approval: ['Proposed a plan', 'amber'],
  elicitation: ['Asked for input', 'amber'],
  done: ['Finished', 'green'],
  interrupted: ['Interrupted', 'grey'],
  error: ['Failed', 'red'],
  idle: ['Idle', 'grey'],
  ended: ['Ended', 'grey'],
};

const sessionHref = ({ id, machineId }: Session): string =>
  `/sessions/${encodeURIComponent(id)}?${new URLSearchParams({ machine: machineId })}`;

export function detailsOf({ store, present, config }: Core, session: Session): Details {
  const history = store.usage.contextHistory(session, PLOTTED_REPLIES);
  const onCard = session.agentId === null ? [] : store.sessions.ofAgent(session.agentId, SESSIONS_SHOWN + 1);
  return {
    session: present.session(session),
    href: sessionHref(session),
    directory: session.root,
    tokens: tokenCount(session.usage),
    resume: resumeCommand(session),
    plot: contextPlot(history, gaugeOf(session, config.context), config.context),
    source: SOURCES[session.status.source] ?? session.status.source,
    changes: store.history.stateChanges(session, CHANGES_SHOWN).map(stateLine),
    others: onCard
      .filter(({ id }) => id !== session.id)
      .map((other) => ({ href: sessionHref(other), title: titleOf(other) ?? 'No prompt', at: other.lastActiveAt })),
  };
}

function stateLine({ id, at, source, data }: Entry): StateLine {
  const name = String(data.waiting_reason ?? (data.to === 'idle' ? data.outcome : null) ?? data.to);
  const [label, tone] = STATES[name] ?? [name, 'grey'];
  return { id, at, label, tone, source, unsure: data.confidence === 'low' };
}
