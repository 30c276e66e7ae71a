import { digest } from '../../../lib/digest.ts';
import { amountOf, type JsonObject, objectOf, textOf } from '../../../lib/json.ts';
import { labelOf } from '../../../lib/text.ts';
import type { Fact } from '../../../state/facts.ts';
import type { LimitReading } from '../../../state/view-schema.ts';
import type { ReportedReply } from '../../adapter.ts';

const LIMIT_KINDS = new Map([
  [300, 'five_hour'],
  [10_080, 'seven_day'],
]);

/** A `token_usage_record`. Its input includes what was cached, and its output the reasoning. */
export function repliesIn({ response_id: id, model, usage }: JsonObject, memo: JsonObject): ReportedReply[] {
  memo.hasRecords = true;
  return textOf(id) ? [replyOf(String(id), model ?? memo.model, objectOf(usage))] : [];
}

/** Versions without such records have only `token_count`, which repeats, in forks too. Its running total tells a new reply. */
export function olderReplies({ type, info }: JsonObject, memo: JsonObject): ReportedReply[] {
  const { total_token_usage: total, last_token_usage: last } = objectOf(info);
  if (type !== 'token_count' || !memo.isOlder || memo.hasRecords || !last || memo.counted === digest(total)) return [];
  memo.counted = digest(total);
  return [replyOf(digest([memo.cwd, total, last]), memo.model, objectOf(last))];
}

function replyOf(id: string, model: unknown, usage: JsonObject): ReportedReply {
  const [all = 0, output = 0, cacheRead = 0, cacheWrite = 0] = [
    usage.input_tokens,
    usage.output_tokens,
    usage.cached_input_tokens,
    usage.cache_write_input_tokens,
  ].map(amountOf);
  const bill = { input: Math.max(0, all - cacheRead - cacheWrite), output, cacheRead, cacheWrite, cacheWriteHour: 0 };
  return { id, model: labelOf(model) ?? 'unknown', bills: [bill], context: all + output };
}

/** What a `token_count` tells of the context, which a compaction shrinks with no reply, and of the account's limits. */
export function countedFacts({ info, rate_limits: given }: JsonObject, at: number, isSubagents: boolean): Fact[] {
  const tokens = isSubagents ? undefined : amountOf(objectOf(objectOf(info).last_token_usage).total_tokens);
  const { primary, secondary, limit_id: name } = objectOf(given);
  const limits = [primary, secondary].flatMap(
    (window) => limitIn(objectOf(window), labelOf(name) ?? 'codex', at) ?? [],
  );
  return [
    ...(tokens === undefined ? [] : [{ kind: 'context-used', tokens } as const]),
    ...(limits.length === 0 ? [] : [{ kind: 'noted', notes: { limits } } as const]),
  ];
}

function limitIn(window: JsonObject, name: string, readAt: number): LimitReading | undefined {
  const [percent, minutes, seconds] = [window.used_percent, window.window_minutes, window.resets_at].map(amountOf);
  if (percent === undefined || minutes === undefined) return undefined;
  const kind = LIMIT_KINDS.get(minutes) ?? `${minutes}_minute`;
  const resetsAt = seconds && seconds < 9e9 ? seconds * 1000 : null;
  return { kind: name === 'codex' ? kind : `${name}_${kind}`, percent, resetsAt, readAt };
}
