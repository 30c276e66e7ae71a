import { longDuration, shortDuration } from '../lib/durations.js';
import { isoTime } from '../lib/text.ts';
import type { CallOutcome } from '../state/facts.ts';
import type { UsageJson } from '../state/view-schema.ts';

const COMPACT = { notation: 'compact', maximumSignificantDigits: 3 } as const;
const DOLLARS = { style: 'currency', currency: 'USD' } as const;

/** "240ms", "3.2s", "4m 12s", "32h 38m" */
export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  return seconds >= 60 && seconds < 3600
    ? `${Math.floor(seconds / 60)}m ${seconds % 60}s`
    : longDuration(seconds * 1000);
}

/** "950", "20.3k", "1.2M" */
export const tokens = (count: number): string => count.toLocaleString('en', COMPACT).replace('K', 'k');

/** Says so of a figure that lacks the end of a reply. */
export const atLeast = (figure: string, { incomplete }: { incomplete: boolean }): string =>
  incomplete ? `at least ${figure}` : figure;

/** "$0.14", "at least $0.14", "$0.14 + unknown" or "unknown" */
export function spent(usage: Pick<UsageJson, 'cost_usd' | 'known_cost_usd' | 'incomplete'>): string {
  if (usage.cost_usd !== null) return atLeast(cost(usage.cost_usd), usage);
  return usage.known_cost_usd > 0 ? `${cost(usage.known_cost_usd)} + unknown` : 'unknown';
}

/** An unknown price is a dash, and never a zero. */
export function cost(dollars: number | null): string {
  if (dollars === null) return '–';
  return dollars > 0 && dollars < 0.005 ? '<$0.01' : dollars.toLocaleString('en', DOLLARS);
}

/** "1 file", "1,200 files" */
export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** The time since `at`, as an element that the page keeps ticking: "3m", or in the long style "32h 38m". */
export function since(at: number, now: number, style: 'short' | 'long' = 'short'): string {
  const text = (style === 'long' ? longDuration : shortDuration)(now - at);
  return `<time datetime="${isoTime(at)}" data-since="${style}">${text}</time>`;
}

/** A time of day, as an element that the page puts into the reader's time zone. Another day's has its date too. */
export function clockTime(at: number, precision: 'seconds' | 'minutes' = 'seconds'): string {
  const iso = isoTime(at);
  const [style, end] = precision === 'minutes' ? ['="minutes"', 16] : ['', 19];
  return `<time datetime="${iso}" data-clock${style}>${iso.slice(11, end)}Z</time>`;
}

/** A version 7 UUID begins with its time, which sessions of one minute share. */
export const shortId = (sessionId: string): string =>
  /^\w{8}-\w{4}-7/.test(sessionId) ? sessionId.slice(-8) : sessionId.slice(0, 8);

/** A card's number, as in its header. */
export const agentNumber = (cardId: number): string => String(cardId).padStart(2, '0');

/** The colours that the `tone-*` classes give. */
export type Tone = 'grey' | 'blue' | 'green' | 'amber' | 'orange' | 'red' | 'violet';

/** What every page calls a call that did not end well. */
export const OUTCOMES: Partial<Record<CallOutcome, { label: string; tone: Tone }>> = {
  failed: { label: 'Failed', tone: 'red' },
  denied: { label: 'Denied', tone: 'grey' },
  interrupted: { label: 'Stopped', tone: 'grey' },
};
