import type { Price } from '../config/schema.ts';
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** Null if any part has no known price. */
  cost: number | null;
}

export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: null };

export type Tokens = Omit<Usage, 'cost'>;

/** One reply of a model. Its `cost` is the price library's, or null if that does not know the model. */
export interface Reply extends Usage {
  id: string;
  model: string;
  subagentId: string | null;
  at: number;
}

/** Tokens as a price list counts them. */
export interface BilledTokens extends Tokens {
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWriteHour: number;
}

/** The CLI's own figure for what a conversation has cost so far, by model. */
export interface CostReport {
  /** Shared by a conversation and its forks. */
  lineage: number;
  at: number;
  costs: Record<string, number>;
}

export const tokenCount = ({ input, output, cacheRead, cacheWrite }: Tokens): number =>
  input + output + cacheRead + cacheWrite;

/** One unknown cost makes the sum unknown. */
export const sumOf = (a: Usage, b: Usage): Usage => ({
  input: a.input + b.input,
  output: a.output + b.output,
  cacheRead: a.cacheRead + b.cacheRead,
  cacheWrite: a.cacheWrite + b.cacheWrite,
  cost: a.cost === null || b.cost === null ? null : a.cost + b.cost,
});

/** Adds up usage. The user's own price for a model goes before any other. */
export function totalOf(parts: (Usage & { model: string })[], prices: Record<string, Price>): Usage {
  const priced = parts.map((part) => {
    const price = Object.hasOwn(prices, part.model) ? prices[part.model] : undefined;
    return price ? { ...part, cost: costAt(price, part) } : part;
  });
  return priced.reduce(sumOf, { ...NO_USAGE, cost: parts.length > 0 ? 0 : null });
}

const costAt = (price: Price, { input, output, cacheRead, cacheWrite }: Tokens): number =>
  (input * price.input + output * price.output + cacheRead * price.cache_read + cacheWrite * price.cache_write) / 1e6;

/** The calendar day in this machine's time zone, as YYYY-MM-DD. */
export function dayOf(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
