import type { Services } from '../../adapters/adapters.ts';
import { commandLine } from '../../config/command-line.ts';
import type { HookStatus } from '../../hooks/status.ts';
import type { Problem } from '../../lib/problems.ts';
import type { Tone } from '../format.ts';

type Deps = Pick<Services, 'config' | 'env' | 'clock' | 'demo' | 'problems'>;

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

export function statusView({
  hookStatus,
  clock,
  config,
  problems,
  env,
  demo,
}: Deps & { hookStatus: HookStatus }): StatusView {
  const { enabled, installed, mode, polling_interval, last_event_at, events_discarded } = hookStatus.report();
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
