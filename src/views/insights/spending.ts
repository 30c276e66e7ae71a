// Tokens and cost, added up so that an unknown price hides neither itself nor the known ones beside it.

import type { Price } from '../../config/schema.ts';
import { groupBy } from '../../lib/lists.ts';
import { projectLabels } from '../../state/project.ts';
import { NO_USAGE, tokenCount, totalOf, type Usage } from '../../state/usage.ts';
import { usageJson } from '../../state/view.ts';
import type { UsageCell } from '../../store/usage.ts';
import { atLeast, spent, tokens } from '../format.ts';

export interface Spending extends Usage {
  key: string;
  tokens: number;
  /** The models that some of it has no price for. */
  unpriced: string[];
  costLabel: string;
  tokensLabel: string;
}

export interface Shares {
  projects: Spending[];
  models: Spending[];
}

export function spendingOf(key: string, cells: UsageCell[], prices: Record<string, Price>): Spending {
  const unpriced = cells.filter((cell) => totalOf([cell], prices).cost === null).map(({ model }) => model);
  const total = cells.length > 0 ? totalOf(cells, prices) : { ...NO_USAGE, cost: 0 };
  return {
    ...total,
    key,
    tokens: tokenCount(total),
    unpriced: [...new Set(unpriced)],
    costLabel: spent(usageJson(total)),
    tokensLabel: atLeast(tokens(tokenCount(total)), total),
  };
}

/** The largest first. */
export function sharesOf(cells: UsageCell[], prices: Record<string, Price>): Shares {
  const by = (keyOf: (cell: UsageCell) => string): Spending[] =>
    Array.from(groupBy(cells, keyOf), ([key, group]) => spendingOf(key, group, prices)).sort(
      (a, b) => b.tokens - a.tokens,
    );
  return { projects: by(projectLabels(cells)), models: by(({ model }) => model) };
}
