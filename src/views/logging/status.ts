import type { Services } from '../../adapters/adapters.ts';
import { commandLine } from '../../config/command-line.ts';
import type { HookStatus } from '../../hooks/status.ts';
import type { Problem } from '../../lib/problems.ts';
import type { ImportOffer, OfferView } from '../../polling/import-offer.ts';
import type { Tone } from '../format.ts';

type Deps = Pick<Services, 'config' | 'env' | 'clock' | 'demo' | 'problems' | 'machines' | 'store'>;

interface StatusView {
  now: number;
  receiver: { label: string; tone: Tone };
  lastEventAt: number | null;
  mode: string;
  problems: Problem[];
  discarded: number;
  /** Set while there are hooks to install. */
  installCommand: string | null;
  importing: OfferView | undefined;
}

const ENABLED = { label: '● Enabled', tone: 'green' } as const;
const DISABLED = { label: '○ Disabled', tone: 'grey' } as const;

export function statusView({
  hookStatus,
  clock,
  config,
  problems,
  env,
  demo,
  machines,
  store,
  importOffer,
}: Deps & { hookStatus: HookStatus; importOffer: ImportOffer }): StatusView {
  const { enabled, installed, mode, polling_interval, last_event_at, events_discarded } = hookStatus.report();
  const now = clock.now();
  // A hub's sessions may all be on its relays.
  const relays = machines.all().filter(({ kind }) => kind === 'relay');
  const times = [
    Date.parse(last_event_at ?? '') || 0,
    ...relays.map(({ id }) => store.events.latestHooks(id, 1)[0]?.at ?? 0),
  ];
  const lastEventAt = Math.max(...times) || null;

  function receiver(): StatusView['receiver'] {
    if (relays.some(({ online }) => online)) return ENABLED;
    if (!enabled) return DISABLED;
    if (lastEventAt !== null && now - lastEventAt < config.hooks.fallback_timeout * 1000) return ENABLED;
    return installed || relays.length > 0 || lastEventAt !== null ? { label: '● Fallback', tone: 'amber' } : DISABLED;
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
    importing: importOffer.view(),
    installCommand:
      enabled &&
      !installed &&
      !demo &&
      (relays.length === 0 || store.events.latestHooks(machines.localId, 1).length > 0)
        ? commandLine('install-hooks', env)
        : null,
  };
}
