// What the lines of a transcript say of tokens and cost.

import { amountOf, isObject, type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { bounded, upsert } from '../../../lib/lists.ts';
import { labelOf } from '../../../lib/text.ts';
import { type Bill, promptSize, TOKEN_KINDS } from '../../../state/usage.ts';
import type { ReportedReply, TranscriptLine } from '../../adapter.ts';

/** A reply that more lines may belong to. */
interface OpenReply {
  id: string;
  variant: string;
  prompt: number;
  stopReason: string | undefined;
}

const OPEN_REPLIES_KEPT = 8;

/** The replies in an assistant's line: its own, and those of other models that it asked. */
export function repliesIn(line: JsonObject, memo: JsonObject): ReportedReply[] {
  const message = objectOf(line.message);
  const id = labelOf(message.id) ?? labelOf(line.uuid);
  if (!id || !isObject(message.usage) || message.model === '<synthetic>' || line.isApiErrorMessage) return [];
  const { usage } = message;
  const [model, total, stopReason] = [
    labelOf(message.model) ?? 'unknown',
    billOf(usage, usage),
    labelOf(message.stop_reason),
  ];
  const variant = variantOf(line, { id, variant: '', prompt: promptSize(total), stopReason }, memo);

  // The figures at the top are the sum of the model's own rounds, and leave out an advisor's and a compaction's.
  const rounds = objectsOf(usage.iterations);
  const isOwn = ({ type = 'message', model: named = model }: JsonObject): boolean =>
    type === 'fallback_message' || (type === 'message' && named === model);
  const own = rounds.filter(isOwn).map((round) => billOf(round, usage));
  const addsUp = TOKEN_KINDS.every((kind) => own.reduce((sum, bill) => sum + bill[kind], 0) === total[kind]);
  const bills =
    addsUp && own.length > 0
      ? own.map((bill, index) => ({ ...bill, webSearches: index === 0 ? total.webSearches : 0 }))
      : [total];
  const others = rounds.flatMap((round, index) => {
    const terms = { service_tier: usage.service_tier, inference_geo: usage.inference_geo, speed: round.speed };
    return isOwn(round)
      ? []
      : {
          id: `${id}#${index}`,
          variant,
          model: labelOf(round.model) ?? model,
          bills: [billOf(round, terms)],
          context: 0,
        };
  });
  return [
    // A line that is written while the reply still streams has a null stop reason, and the usage of its first token.
    { id, variant, model, bills, incomplete: message.stop_reason === null, context: promptSize(own.at(-1) ?? total) },
    ...others,
  ];
}

/** A prompt ends every reply before it. */
export function forgetReplies(memo: JsonObject): void {
  memo.replies = undefined;
}

/** A request's own id tells its reply from all others. Without one, the reply is known by its first line, which a fork keeps. */
function variantOf(line: JsonObject, reply: OpenReply, memo: JsonObject): string {
  const request = labelOf(line.requestRef) ?? labelOf(line.requestId);
  if (request) return request;
  const open = (memo.replies ?? []) as OpenReply[];
  const last = open.find(({ id }) => id === reply.id);
  const differs =
    last?.stopReason !== undefined && (last.stopReason !== reply.stopReason || last.prompt !== reply.prompt);
  const variant = last && !differs && line.apiBlockIndex !== 0 ? last.variant : (labelOf(line.uuid) ?? '');
  memo.replies = bounded(upsert(open, { ...reply, variant }), OPEN_REPLIES_KEPT);
  return variant;
}

function billOf(usage: JsonObject, { speed, service_tier: tier, inference_geo: region }: JsonObject): Bill {
  const count = (value: unknown): number => Math.min(Math.round(amountOf(value) ?? 0), 1e9);
  const cacheWrite = count(usage.cache_creation_input_tokens);
  const terms: Record<string, string> = {};
  if (textOf(speed) && speed !== 'standard') terms.speed = String(speed);
  if (tier === 'batch') terms.processing = tier;
  // Inference that is kept within one country costs more.
  if (textOf(region) && region !== 'global' && region !== 'not_available') terms.region = String(region);
  return {
    input: count(usage.input_tokens),
    output: count(usage.output_tokens),
    cacheRead: count(usage.cache_read_input_tokens),
    cacheWrite,
    cacheWriteHour: Math.min(cacheWrite, count(objectOf(usage.cache_creation).ephemeral_1h_input_tokens)),
    webSearches: count(objectOf(usage.server_tool_use).web_search_requests),
    terms,
  };
}

export function costIn(line: JsonObject): TranscriptLine['cost'] {
  // Claude Code has then priced a model by guesswork.
  if (line.hasUnknownModelCost) return undefined;
  const [costs, tokens] = [new Map<string, number>(), new Map<string, number>()];
  for (const [name, used] of Object.entries(objectOf(line.modelUsage))) {
    const [model, cost] = [labelOf(name.replace(/\[\w+\]$/, '')), amountOf(objectOf(used).costUSD)];
    if (!model || cost === undefined) continue;
    const count = amountOf(objectOf(used).outputTokens) ?? 0;
    costs.set(model, (costs.get(model) ?? 0) + cost);
    tokens.set(model, (tokens.get(model) ?? 0) + count);
  }
  return {
    lineage: Math.floor(amountOf(line.startTime) ?? 0),
    costs: Object.fromEntries(costs),
    tokens: Object.fromEntries(tokens),
  };
}
