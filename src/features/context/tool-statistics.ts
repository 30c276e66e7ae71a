import { isoTime } from '../../lib/text.ts';
import type { LoggedEvent } from '../../state/event.ts';
import { factIn, UNNAMED_TOOL } from '../../state/facts.ts';
import type { ToolTotal, ToolUse } from '../../store/tools.ts';
import type { ToolStatisticsJson } from './schemas.ts';

/** The use of a tool that an event tells of. A call that was turned down or stopped says nothing about its tool. */
export function toolUseIn(event: LoggedEvent): (ToolUse & { at: number }) | undefined {
  const { at, kind } = event;
  const command = factIn(event, 'turn-started')?.command;
  if (command) return { at, kind: 'command', name: command, failed: false, durationMs: undefined };
  const end = kind === 'call-ended' && factIn(event, kind);
  if (!end || end.call.tool === UNNAMED_TOOL || (end.outcome !== 'ok' && end.outcome !== 'failed')) return undefined;
  const { tool, category, runs } = end.call;
  // A call that only starts a background subagent says nothing of how long that takes.
  const durationMs = factIn(event, 'subagent-linked')?.background ? undefined : end.durationMs;
  const named = runs ?? ({ kind: category === 'mcp' ? category : 'builtin', name: tool } as const);
  return { at, failed: end.outcome === 'failed', durationMs, kind: named.kind, name: named.name };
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
