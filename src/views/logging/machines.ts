import type { Services } from '../../adapters/adapters.ts';
import { byNumbers } from '../../lib/text.ts';

interface MachineRow {
  label: string;
  /** How it reports. */
  how: string;
  online: boolean;
  lastSeenAt: number;
}

// The filter below the list, and /api/machines, have them all.
const MOST_LISTED = 200;
const HOW = { local: 'this one', remote: 'hooks only', relay: 'relay' };

/** Those that are online come first, and of the others those that were heard last. */
export function machinesView({ machines, clock }: Pick<Services, 'machines' | 'clock'>): {
  rows: MachineRow[];
  online: number;
  total: number;
  now: number;
} {
  const all = machines
    .all()
    .map(({ label, kind, online, lastSeenAt }) => ({ label, how: HOW[kind], online, lastSeenAt }));
  const online = all.filter((machine) => machine.online).sort((a, b) => byNumbers(a.label, b.label));
  const offline = all.filter((machine) => !machine.online).sort((a, b) => b.lastSeenAt - a.lastSeenAt);
  return {
    rows: [...online, ...offline].slice(0, MOST_LISTED),
    online: online.length,
    total: all.length,
    now: clock.now(),
  };
}
