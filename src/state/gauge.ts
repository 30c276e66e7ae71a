import type { Config } from '../config/schema.ts';

const ZONES = ['green', 'yellow', 'orange', 'red'] as const;
export type Zone = (typeof ZONES)[number];

export const isFuller = (zone: Zone, than: Zone): boolean => ZONES.indexOf(zone) > ZONES.indexOf(than);

export interface Gauge {
  tokens: number;
  window: number;

  percent: number;
  zone: Zone;
}

export type Thresholds = Pick<Config['context'], 'yellow' | 'orange' | 'red'>;

/** How full a context window is. */
export function gaugeOf(tokens: number, window: number, thresholds: Thresholds): Gauge {
  const percent = (tokens * 100) / window;
  const zone = (['red', 'orange', 'yellow'] as const).find((name) => percent >= thresholds[name]) ?? 'green';
  return { tokens, window, percent, zone };
}
