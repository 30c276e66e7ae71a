// Format 5 added usage up by the day, in whatever time zone the machine then had.

import { groupBy } from '../lib/lists.ts';
import type { SessionName } from '../state/session.ts';
import { adjustmentsFor } from '../state/settlement.ts';
import { slotOf, slotOfDay, type Tokens, tokenCount, totalOf, type Usage } from '../state/usage.ts';
import { MetaStore } from './meta.ts';
import { ReplyStore } from './replies.ts';
import type { Sql } from './sql.ts';
import { UsageStore } from './usage.ts';
import type { UsageRow } from './usage-rows.ts';

type DayRow = Tokens & Pick<UsageRow, 'subagentId' | 'model' | 'cost'> & { day: string; project: string };
type ReplyRow = Omit<DayRow, 'day' | 'project'> & { at: number };

const AMOUNTS =
  'subagent_id AS subagentId, model, input, output, cache_read AS cacheRead, cache_write AS cacheWrite, cost';
const OF_SESSION = 'WHERE session_id = ? AND machine_id = ?';
const SESSIONS_PER_STEP = 200;

/** Moves some sessions' usage over, and gives how many. `pathOf` gives the project of a session that is still kept. */
export function moveUsage(sql: Sql, cli: string, pathOf: (name: SessionName) => string | null | undefined): number {
  const store = new UsageStore(sql, new ReplyStore(sql, new MetaStore(sql)), { prices: {} });
  const names = sql.all<SessionName>(
    `SELECT DISTINCT session_id AS id, machine_id AS machineId FROM usage_5 LIMIT ${SESSIONS_PER_STEP}`,
  );
  for (const name of names) {
    const days = sql.all<DayRow>(
      `DELETE FROM usage_5 ${OF_SESSION} RETURNING ${AMOUNTS}, day, project`,
      name.id,
      name.machineId,
    );
    const replies = sql.all<ReplyRow>(
      `SELECT ${AMOUNTS}, at FROM replies ${OF_SESSION} ORDER BY at`,
      name.id,
      name.machineId,
    );
    const keyOf = ({ subagentId, model }: DayRow | ReplyRow): string => JSON.stringify([subagentId, model]);
    const repliesOf = groupBy(replies, keyOf);
    const rows = [...groupBy(days, keyOf)].flatMap(([key, own]) => inSlots(own, repliesOf.get(key) ?? []));
    store.replace({ ...name, cli, projectPath: pathOf(name) ?? days[0]?.project ?? null }, rows, true);
  }
  return names.length;
}

/** The single replies tell the times, unless some have been pruned. The cost in all stays what it was. */
function inSlots(days: [DayRow, ...DayRow[]], replies: ReplyRow[]): UsageRow[] {
  const sum = (rows: (DayRow | ReplyRow)[]): Usage =>
    totalOf(
      rows.map((row) => ({ ...row, knownCost: row.cost ?? 0, incomplete: false })),
      {},
    );
  const { subagentId, model } = days[0];
  const [before, timed] = [sum(days), sum(replies)];
  if (replies.length === 0 || tokenCount(timed) !== tokenCount(before))
    return days.map((row) => ({ ...sum([row]), subagentId, model, slot: slotOfDay(row.day) }));

  const slots = [...groupBy(replies, ({ at }) => String(slotOf(at)))].map(([slot, own]) => ({
    ...sum(own),
    subagentId,
    model,
    slot: Number(slot),
  }));
  if (before.cost === null) return slots;
  const parts = slots.map((row) => ({
    cost: row.knownCost,
    unpriced: row.cost === null ? tokenCount(row) : 0,
    adjustment: 0,
    tokens: tokenCount(row),
  }));
  const adjustments = adjustmentsFor(parts, before.cost);
  return slots.map((row, index) => {
    const cost = row.knownCost + (adjustments[index] ?? 0);
    return { ...row, cost, knownCost: cost };
  });
}
