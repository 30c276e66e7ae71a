import type { Price } from '../config/schema.ts';
import { NO_USAGE, type Usage } from './session.ts';

export type Tokens = Omit<Usage, 'cost'>;

/** One reply of a model. Its `cost` is the price library's, or null if that does not know the model. */
export interface Reply extends Usage {
  id: string;
  model: string;
  subagentId: string | null;
  at: number;
}

/** Claude Code's own figure for what a conversation has cost so far, by model. */
export interface CostReport {
  /** Shared by a conversation and its forks. */
  lineage: number;
  at: number;
  costs: Record<string, number>;
}

export const tokenCount = ({ input, output, cacheRead, cacheWrite }: Tokens): number =>
  input + output + cacheRead + cacheWrite;

/** Adds up usage. The user's own price for a model goes before any other, and one unknown cost makes the sum unknown. */
export function totalOf(parts: (Usage & { model: string })[], prices: Record<string, Price>): Usage {
  const total = { ...NO_USAGE, cost: parts.length > 0 ? 0 : null };
  for (const part of parts) {
    const price = Object.hasOwn(prices, part.model) ? prices[part.model] : undefined;
    const cost = price ? costAt(price, part) : part.cost;
    total.input += part.input;
    total.output += part.output;
    total.cacheRead += part.cacheRead;
    total.cacheWrite += part.cacheWrite;
    total.cost = total.cost === null || cost === null ? null : total.cost + cost;
  }
  return total;
}

const costAt = (price: Price, { input, output, cacheRead, cacheWrite }: Tokens): number =>
  (input * price.input + output * price.output + cacheRead * price.cache_read + cacheWrite * price.cache_write) / 1e6;

/** The calendar day in this machine's time zone, as YYYY-MM-DD. */
export function dayOf(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
