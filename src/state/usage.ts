import type { Price } from '../config/schema.ts';

export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Usage extends Tokens {
  /** Null if any part has no known price. */
  cost: number | null;
  /** The cost of the parts that have one. */
  knownCost: number;
  /** A reply's final usage never came, so these are the least that was used. */
  incomplete: boolean;
}

export const NO_USAGE: Usage = {
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  cost: null,
  knownCost: 0,
  incomplete: false,
};

/** One reply of a model, or a request that another model answered on its behalf. */
export interface Reply extends Tokens {
  id: string;
  /** Tells it from other replies with its id, which a gateway may give to all. Each copy of it has the same. */
  variant: string;
  model: string;
  subagentId: string | null;
  at: number;
  /** By the price list; null if that has no price for it. */
  cost: number | null;
  incomplete: boolean;
  /** The tokens in the conversation's context; 0 if it was not part of that. */
  context: number;
}

/** What a price list charges for in one request to a model. */
export interface Bill extends Tokens {
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWriteHour: number;
  webSearches?: number;
  /** How it was served, if not in the usual way, in the price list's words: `{ processing: 'batch' }`. */
  terms?: Record<string, string>;
}

/** The CLI's own figure for what a conversation has cost so far, by model. */
export interface CostReport {
  /** Shared by a conversation and its forks. */
  lineage: number;
  at: number;
  costs: Record<string, number>;
  /** The output tokens that each cost covers, where the CLI tells them. */
  tokens?: Record<string, number>;
  /** It has been reported before, but more of what it covers has been counted since. */
  again?: boolean;
}

/** The CLI's own figure for what a running process has spent on a conversation, from `since` up to `at`. */
export interface RunCost {
  since: number;
  at: number;
  dollars: number;
}

/** Usage is added up by the quarter of an hour, so that it can be cut into the days of any time zone. */
const SLOT_MS = 900_000;
export const slotOf = (at: number): number => Math.floor(at / SLOT_MS);
export const startOfSlot = (slot: number): number => slot * SLOT_MS;
/** For usage of which only the day is known. */
export const slotOfDay = (day: string): number => slotOf(new Date(`${day}T12:00`).getTime());

export const TOKEN_KINDS = ['input', 'output', 'cacheRead', 'cacheWrite'] as const;
export const promptSize = ({ input, cacheRead, cacheWrite }: Tokens): number => input + cacheRead + cacheWrite;
export const tokenCount = (tokens: Tokens): number => promptSize(tokens) + tokens.output;

/** One unknown cost makes the sum unknown. */
const sumOf = (a: Usage, b: Usage): Usage => ({
  input: a.input + b.input,
  output: a.output + b.output,
  cacheRead: a.cacheRead + b.cacheRead,
  cacheWrite: a.cacheWrite + b.cacheWrite,
  cost: a.cost === null || b.cost === null ? null : a.cost + b.cost,
  knownCost: a.knownCost + b.knownCost,
  incomplete: a.incomplete || b.incomplete,
});

/** Adds up usage. The user's own price for a model goes before any other. */
export function totalOf(parts: (Usage & { model: string })[], prices: Record<string, Price>): Usage {
  const priced = parts.map((part) => {
    const price = Object.hasOwn(prices, part.model) ? prices[part.model] : undefined;
    return price ? { ...part, cost: costAt(price, part), knownCost: costAt(price, part) } : part;
  });
  return priced.reduce(sumOf, { ...NO_USAGE, cost: parts.length > 0 ? 0 : null });
}

const costAt = (price: Price, { input, output, cacheRead, cacheWrite }: Tokens): number =>
  (input * price.input + output * price.output + cacheRead * price.cache_read + cacheWrite * price.cache_write) / 1e6;

/** The calendar day in this machine's time zone, as YYYY-MM-DD. */
export function dayOf(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
