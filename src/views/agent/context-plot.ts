import type { Thresholds } from '../../state/gauge.ts';

export interface ContextPlot {
  /** Points in a box of 1000 by 100, with y downwards. */
  line: string;
  start: number;
  end: number;
  peak: number;
  /** The warning zones that the plot reaches, with the y at which each begins. */
  zones: { name: 'orange' | 'red'; percent: number; y: number }[];
}

const HEADROOM = 1.3;
// Above this a zone's label would leave the plot.
const HIGHEST_ZONE_Y = 14;

/** Null until there are two replies to draw a line between. */
export function contextPlot(
  history: { at: number; tokens: number }[],
  window: number | null,
  thresholds: Thresholds,
): ContextPlot | null {
  const [start, end] = [history[0]?.at ?? 0, history.at(-1)?.at ?? 0];
  const peak = Math.max(0, ...history.map(({ tokens }) => tokens));
  if (end <= start || peak === 0) return null;
  const yOf = (tokens: number): number => Math.round(1000 - (1000 * tokens) / (peak * HEADROOM)) / 10;
  const points = history.map(
    ({ at, tokens }) => `H${Math.round((1000 * (at - start)) / (end - start))}V${yOf(tokens)}`,
  );
  const zones = (['orange', 'red'] as const).flatMap((name) => {
    const percent = thresholds[name];
    const y = window ? yOf((window * percent) / 100) : -1;
    return y >= HIGHEST_ZONE_Y ? { name, percent, y } : [];
  });
  return { line: `M0 ${yOf(history[0]?.tokens ?? 0)}${points.join('')}`, start, end, peak, zones };
}
