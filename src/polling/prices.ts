import type { ModelPrice } from '@pydantic/genai-prices';
import { DAY_MS } from '../lib/clock.ts';
import type { BilledTokens } from '../state/usage.ts';

/** A reply's cost in US dollars; null if the price library does not know its model. */
export type Pricer = (provider: string | undefined, model: string, at: number, tokens: BilledTokens) => number | null;

const LISTS_KEPT = 1000;

export async function loadPricer(): Promise<Pricer> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  // Finding a model's prices takes the library far longer than an import can spend on a reply.
  const lists = new Map<string, ModelPrice | undefined>();
  return (providerId, model, at, tokens) => {
    const key = `${providerId} ${model} ${Math.floor(at / DAY_MS)}`;
    if (lists.size > LISTS_KEPT) lists.clear();
    if (!lists.has(key)) lists.set(key, calcPrice({}, model, { providerId, timestamp: new Date(at) })?.model_price);
    const list = lists.get(key);
    return list ? costBy(list, tokens) : null;
  };
}

function costBy(
  list: ModelPrice,
  { input, output, cacheRead, cacheWrite, cacheWriteHour }: BilledTokens,
): number | null {
  const prompt = input + cacheRead + cacheWrite;
  const amounts = {
    input_mtok: input,
    output_mtok: output,
    cache_read_mtok: cacheRead,
    cache_write_mtok: cacheWrite - cacheWriteHour,
    cache_write_1h_mtok: cacheWriteHour,
  };
  let cost = 0;
  for (const [name, amount] of Object.entries(amounts)) {
    const price = list[name];
    if (amount === 0) continue;
    if (price === undefined) return null;
    cost +=
      amount *
      (typeof price === 'number' ? price : (price.tiers.findLast(({ start }) => prompt > start)?.price ?? price.base));
  }
  return cost / 1e6;
}
