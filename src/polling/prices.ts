import { createRequire } from 'node:module';
import type { ModelPrice } from '@pydantic/genai-prices';
import { DAY_MS } from '../lib/clock.ts';
import { type Bill, promptSize } from '../state/usage.ts';

/** What a request cost in US dollars; null if the price library has no price for its model, or for how it was served. */
export type Pricer = (provider: string | undefined, model: string, at: number, bill: Bill) => number | null;

const LISTS_KEPT = 1000;

export function loadPricer(): Pricer {
  // Unlike an import, this can be tried again if it fails, as for lack of file descriptors.
  const { calcPrice }: typeof import('@pydantic/genai-prices') = createRequire(import.meta.url)(
    '@pydantic/genai-prices',
  );
  // Finding a model's prices takes the library far longer than an import can spend on a reply.
  const lists = new Map<string, ModelPrice | undefined>();

  function listFor(
    providerId: string | undefined,
    model: string,
    at: number,
    terms: Record<string, string>,
  ): ModelPrice | undefined {
    const found = calcPrice({}, model, { providerId, timestamp: new Date(at), priceContext: terms });
    // The library passes over terms that it has no price for, and gives the usual one.
    const isPriced = ([name, value]: [string, string]): boolean =>
      found?.model.price_variants?.some(({ when }) => when[name] === value) ?? false;
    return Object.entries(terms).every(isPriced) ? found?.model_price : undefined;
  }

  return (providerId, model, at, bill) => {
    const { terms = {} } = bill;
    const key = `${providerId} ${model} ${Math.floor(at / DAY_MS)} ${Object.entries(terms)}`;
    if (lists.size > LISTS_KEPT) lists.clear();
    if (!lists.has(key)) lists.set(key, listFor(providerId, model, at, terms));
    const list = lists.get(key);
    return list ? costBy(list, bill) : null;
  };
}

function costBy(list: ModelPrice, bill: Bill): number | null {
  const { input, output, cacheRead, cacheWrite, cacheWriteHour, webSearches = 0 } = bill;
  // In millionths of each price's unit.
  const amounts = {
    input_mtok: input,
    output_mtok: output,
    cache_read_mtok: cacheRead,
    cache_write_mtok: cacheWrite - cacheWriteHour,
    cache_write_1h_mtok: cacheWriteHour,
    web_searches_kcount: webSearches * 1000,
  };
  let cost = 0;
  for (const [name, amount] of Object.entries(amounts)) {
    const price = list[name];
    if (amount === 0) continue;
    if (price === undefined) return null;
    cost +=
      amount *
      (typeof price === 'number'
        ? price
        : (price.tiers.findLast(({ start }) => promptSize(bill) > start)?.price ?? price.base));
  }
  return cost / 1e6;
}
