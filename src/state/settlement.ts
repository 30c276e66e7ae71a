// How the CLI's own figure for a session is spread over what we have counted of it.

export interface Part {
  /** Of the tokens that the price list has a price for. */
  cost: number;
  /** The number of the other tokens. */
  unpriced: number;
  /** What the CLI's figure has added to `cost`, or taken from it. */
  adjustment: number;
  /** Its output tokens. The other kinds say little, since a side request reads the whole cache. */
  tokens: number;
}

const sumOf = (parts: Part[], field: keyof Part): number => parts.reduce((all, part) => all + part[field], 0);

/** How much of a figure is for these parts, when it also covers others. */
export function shareOf(parts: Part[], { total, tokens }: { total: number; tokens: number | null }): number {
  if (sumOf(parts, 'unpriced') === 0) return sumOf(parts, 'cost');
  return tokens === null ? total : (total * sumOf(parts, 'tokens')) / tokens;
}

/** A run that was killed is in no figure. One that covers fewer tokens than we have counted therefore lowers nothing. */
export function settle(
  parts: Part[],
  figure: { cost: number; tokens: number },
): { adjustments: number[]; coversAll: boolean } {
  const coversAll = figure.tokens >= sumOf(parts, 'tokens');
  const isShort = !coversAll && figure.cost < sumOf(parts, 'cost') + sumOf(parts, 'adjustment');
  return {
    adjustments: isShort ? parts.map(({ adjustment }) => adjustment) : adjustmentsFor(parts, figure.cost),
    coversAll,
  };
}

/** The adjustment of each part, oldest first, that brings their sum to `total`. A part that was right stays as it is. */
export function adjustmentsFor(parts: Part[], total: number): number[] {
  const [priced, unpriced] = [sumOf(parts, 'cost'), sumOf(parts, 'unpriced')];
  let left = total - priced;
  if (left < 0) return parts.map(({ cost }) => (left * cost) / priced);
  if (unpriced > 0) return parts.map((part) => (left * part.unpriced) / unpriced);
  // Side requests, such as for a title, leave no reply. What earlier exits put down to them stays on its day.
  return parts.map(({ adjustment }, index) => {
    const share = index === parts.length - 1 ? left : Math.min(left, Math.max(0, adjustment));
    left -= share;
    return share;
  });
}
