import { commandLine } from '../../command-line.ts';
import type { Core } from '../../core.ts';
import type { Problem } from '../../problems.ts';
import type { Tone } from '../format.ts';

/** The part of `GET /hook/status` that the pages show. */
interface HookReport {
  enabled: boolean;
  installed: boolean;
  mode: 'hooks_active' | 'polling_fallback';
  polling_interval: number;
  last_event_at: string | null;
  events_discarded: number;
}

interface StatusView {
  now: number;
  receiver: { label: string; tone: Tone };
  lastEventAt: number | null;
  mode: string;
  problems: Problem[];
  discarded: number;
  /** Set while there are hooks to install. */
  installCommand: string | null;
}

const DISABLED = { label: '○ Disabled', tone: 'grey' } as const;

export function statusView(report: HookReport, { clock, config, problems, env, demo }: Core): StatusView {
  const { enabled, installed, mode, polling_interval, last_event_at, events_discarded } = report;
  const now = clock.now();
  const lastEventAt = last_event_at === null ? null : Date.parse(last_event_at);

  function receiver(): StatusView['receiver'] {
    if (!enabled) return DISABLED;
    if (lastEventAt !== null && now - lastEventAt < config.hooks.fallback_timeout * 1000)
      return { label: '● Enabled', tone: 'green' };
    return installed || lastEventAt !== null ? { label: '● Fallback', tone: 'amber' } : DISABLED;
  }

  return {
    now,
    receiver: receiver(),
    lastEventAt,
    mode:
      mode === 'hooks_active'
        ? 'Hooks active (reconciliation polling)'
        : `Polling fallback (every ${polling_interval}s)`,
    problems: problems.all(),
    discarded: events_discarded,
    installCommand: enabled && !installed && !demo ? commandLine('install-hooks', env) : null,
  };
}
