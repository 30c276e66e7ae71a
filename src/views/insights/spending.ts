// Tokens and cost, added up so that an unknown price hides neither itself nor the known ones beside it.

import type { Price } from '../../config/schema.ts';
import { groupBy } from '../../lib/lists.ts';
import { type Tokens, tokenCount, totalOf } from '../../state/usage.ts';
import type { UsageCell } from '../../store/insights.ts';
import { cost } from '../format.ts';

export interface Spending extends Tokens {
  key: string;
  tokens: number;
  knownCost: number;
  /** The models that no price is known for. */
  unpriced: string[];
  costLabel: string;
}

export function spendingOf(key: string, cells: UsageCell[], prices: Record<string, Price>): Spending {
  const isUnpriced = (cell: UsageCell): boolean => cell.cost === null && !Object.hasOwn(prices, cell.model);
  const priced = cells.filter((cell) => !isUnpriced(cell));
  const unpriced = [...new Set(cells.filter(isUnpriced).map(({ model }) => model))];
  const knownCost = totalOf(priced, prices).cost ?? 0;
  const unknown = priced.length > 0 ? `${cost(knownCost)} + unknown` : 'unknown';
  const total = totalOf(cells, prices);
  const costLabel = unpriced.length > 0 ? unknown : cost(knownCost);
  return { ...total, key, tokens: tokenCount(total), knownCost, unpriced, costLabel };
}

/** The largest first. */
export function spendingBy(
  field: 'day' | 'project' | 'model',
  cells: UsageCell[],
  prices: Record<string, Price>,
): Spending[] {
  const groups = groupBy(cells, (cell) => cell[field]);
  return Array.from(groups, ([key, group]) => spendingOf(key, group, prices)).sort((a, b) => b.tokens - a.tokens);
}
