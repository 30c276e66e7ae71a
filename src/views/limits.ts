import type { Services } from '../adapters/adapters.ts';
import type { Limits } from '../features/limits/limits.ts';
import { limitName } from '../state/limits.ts';
import type { Tone } from './format.ts';

type Deps = Pick<Services, 'adapters'> & { limits: Limits };

interface LimitGauge {
  name: string;
  percent: number;
  resetsAt: number | null;
  tone: Tone;
}

const HIGH = 75;
const NEARLY_USED = 90;

/** What `frame/limits.eta` is drawn from. */
export function limitGauges({ limits, adapters }: Deps): LimitGauge[] {
  const current = limits.current();
  const namesCli = new Set(current.map(({ cli }) => cli)).size > 1;
  return current.map((limit) => ({
    name: `${namesCli ? `${adapters.of(limit).label} ` : ''}${limitName(limit.kind)}`,
    percent: Math.floor(limit.percent),
    resetsAt: limit.resetsAt,
    tone: limit.percent >= NEARLY_USED ? 'red' : limit.percent >= HIGH ? 'amber' : 'grey',
  }));
}
