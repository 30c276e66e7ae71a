import type { Entry } from '../events/entry.ts';
import { isDelegation } from '../events/tools.ts';
import { amountOf, objectOf, textOf } from '../json.ts';
import type { Tool, ToolStatisticsJson } from '../present/context-schemas.ts';
import type { Session } from '../state/session.ts';
import type { ToolStore, ToolTotal, ToolUse } from '../store/tools.ts';
import { isoTime, labelOf } from '../text.ts';
import type { Change } from '../tracker/report.ts';
import { rejectionIn, userWords, wasInterrupted } from './payloads.ts';

const INDEXED_PER_PROMPT = 4000;
const TYPED_COMMAND = /^\/[\w:-]{1,100}(?=\s|$)/;

/** Counts what a change has logged. An event that comes by two roads is logged once, and so counts once. */
export function countTools(store: ToolStore, { entries, session }: Change): void {
  for (const entry of entries) {
    if (entry.type === 'UserPromptSubmit') countPrompt(store, entry);
    if (entry.type !== 'PostToolUse' && entry.type !== 'PostToolUseFailure') continue;
    const use = useIn(entry, session);
    if (use) store.addUse(entry, use);
  }
}

/** A subagent, a skill or a command is known by its own name, not by the tool that runs it. */
function classify(tool: string, input: unknown): Tool {
  const { subagent_type, skill, command } = objectOf(input);
  if (tool.startsWith('mcp__')) return { kind: 'mcp', name: tool };
  if (isDelegation(tool)) return { kind: 'agent', name: labelOf(subagent_type) ?? 'general-purpose' };
  if (tool === 'Skill') return { kind: 'skill', name: labelOf(skill) ?? labelOf(command) ?? tool };
  if (tool === 'SlashCommand') return { kind: 'command', name: labelOf(command)?.split(' ')[0] ?? tool };
  return { kind: 'builtin', name: tool };
}

export function statisticsJson({ durations, lastUsedAt, ...total }: ToolTotal): ToolStatisticsJson {
  const counts = Object.entries(durations)
    .map(([ms, count]) => ({ ms: Number(ms), count }))
    .sort((a, b) => a.ms - b.ms);
  const timed = counts.reduce((sum, { count }) => sum + count, 0);
  const percentile = (percent: number): number | null => {
    let seen = 0;
    for (const { ms, count } of counts) {
      seen += count;
      if (seen * 100 >= timed * percent) return ms;
    }
    return null;
  };
  return {
    ...total,
    failure_rate: total.failures / total.calls,
    p50_ms: percentile(50),
    p95_ms: percentile(95),
    last_used_at: isoTime(lastUsedAt),
  };
}

function countPrompt(store: ToolStore, entry: Entry): void {
  const words = userWords(entry.data);
  if (!words) return;
  store.addPrompt(entry, words.slice(0, INDEXED_PER_PROMPT));
  const [name] = TYPED_COMMAND.exec(words) ?? [];
  if (name) store.addUse(entry, { kind: 'command', name, failed: false, durationMs: undefined });
}

/** A call that the user turned down or stopped says nothing about its tool. */
function useIn({ type, data, source, at }: Entry, session: Session | null): ToolUse | undefined {
  const tool = labelOf(data.tool_name);
  const failed = type === 'PostToolUseFailure';
  const call = session?.calls.findLast(({ id }) => id === data.tool_use_id);
  // A permission was asked for and no hook told of a failure: the call never ran.
  const denied = source === 'transcript' && (call?.asked || rejectionIn(textOf(data.error) ?? ''));
  if (!tool || (failed && (denied || wasInterrupted(data)))) return undefined;
  // The time between a call's two events would include the wait for a permission.
  const elapsed = call && !call.asked && at > call.at ? at - call.at : undefined;
  const launchedOnly = objectOf(data.tool_response).status === 'async_launched';
  const durationMs = launchedOnly ? undefined : (amountOf(data.duration_ms) ?? elapsed);
  return { failed, durationMs, ...classify(tool, data.tool_input) };
}
