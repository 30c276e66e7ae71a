// What stands beside a session's turns.

import type { Services } from '../../adapters/adapters.ts';
import { titleOf } from '../../state/board.ts';
import type { LoggedEvent } from '../../state/event.ts';
import type { Session, Source } from '../../state/session.ts';
import type { SessionView } from '../../state/view-schema.ts';
import { type ContextPlot, contextPlot } from './context-plot.ts';

type Deps = Pick<Services, 'config' | 'store' | 'present' | 'adapters'>;

interface StateLine {
  id: number;
  at: number;
  label: string;
  tone: string;
  source: string;
  unsure: boolean;
}

export interface Details {
  session: SessionView;
  href: string;
  directory: string | null;
  tokens: number;
  resume: string | null;
  /** The name of its CLI. */
  cli: string;
  plot: ContextPlot | null;
  /** Where the present state is known from. A second source can confirm a state without changing it. */
  source: string;
  changes: StateLine[];
  others: { href: string; title: string; at: number }[];
}

const PLOTTED_REPLIES = 500;
const CHANGES_SHOWN = 8;
const SESSIONS_SHOWN = 20;

const sourcesOf = (cli: string): Record<Source, string> => ({
  hook: 'a hook',
  registry: `${cli}'s registry`,
  transcript: 'the transcript',
  process: 'its process',
  timeout: 'its silence',
});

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

export function detailsOf({ store, present, adapters, config }: Deps, session: Session): Details {
  const [view, { label: cli, launch }] = [present.view(session), adapters.of(session)];
  const { resume } = view.display;
  const { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens } = view.usage;
  const history = store.replies.contextHistory(session, PLOTTED_REPLIES);
  const onCard = session.cardId === null ? [] : store.sessions.ofCard(session.cardId, SESSIONS_SHOWN + 1);
  return {
    session: view,
    cli,
    href: sessionHref(session),
    directory: session.root,
    tokens: input_tokens + output_tokens + cache_read_tokens + cache_write_tokens,
    resume: launch && resume ? launch.resumeLine(session.id, resume) : null,
    plot: contextPlot(history, view.context?.window_known ? view.context.window : null, config.context),
    source: sourcesOf(cli)[view.source],
    changes: store.history.stateChanges(session, CHANGES_SHOWN).map(stateLine),
    others: onCard
      .filter(({ id }) => id !== session.id)
      .map((other) => ({
        href: sessionHref(other),
        title: titleOf(other) ?? 'No prompt',
        at: other.lastActiveAt,
      })),
  };
}

function stateLine({ id, at, source, data }: LoggedEvent): StateLine {
  const name = String(data.waiting_reason ?? (data.to === 'idle' ? data.outcome : null) ?? data.to);
  const [label, tone] = STATES[name] ?? [name, 'grey'];
  return { id, at, label, tone, source, unsure: data.confidence === 'low' };
}
