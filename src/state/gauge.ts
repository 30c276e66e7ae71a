import type { Config } from '../config/schema.ts';
import type { Session } from './session.ts';

const ZONES = ['green', 'yellow', 'orange', 'red'] as const;
export type Zone = (typeof ZONES)[number];

export const isFuller = (zone: Zone, than: Zone): boolean => ZONES.indexOf(zone) > ZONES.indexOf(than);

export interface Gauge {
  tokens: number;
  window: number;
  windowKnown: boolean;
  percent: number;
  zone: Zone;
}

export type Thresholds = Pick<Config['context'], 'yellow' | 'orange' | 'red'>;

const USUAL_WINDOW = 200_000;
const LARGE_WINDOW = 1_000_000;

/** How full the context window is; null until a reply has told. */
export function gaugeOf({ context, attributes }: Session, thresholds: Thresholds): Gauge | null {
  const { tokens } = context;
  if (tokens === null) return null;
  const large = tokens > USUAL_WINDOW || attributes.model?.endsWith('[1m]');
  const window = context.window ?? (large ? Math.max(LARGE_WINDOW, tokens) : USUAL_WINDOW);
  const percent = (tokens * 100) / window;
  const zone = (['red', 'orange', 'yellow'] as const).find((name) => percent >= thresholds[name]) ?? 'green';
  return { tokens, window, windowKnown: context.window !== null, percent, zone };
}
