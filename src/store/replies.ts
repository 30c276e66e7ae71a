import { hash } from 'node:crypto';
import type { SessionName } from '../state/session.ts';
import { NO_USAGE, type Reply, type RunCost, TOKEN_KINDS, type Tokens, tokenCount } from '../state/usage.ts';
import type { MetaStore } from './meta.ts';
import type { Sql } from './sql.ts';
import { adding, OWNER, type UsageOwner } from './usage-rows.ts';

/** The key in `meta` of the time until which replies were known by their id alone. */
export const BARE_IDS_UNTIL = 'bare_reply_ids_until';

/** What a reply adds to the totals of the session that first had it. */
export interface Added extends Tokens, UsageOwner {
  at: number;
  cost: number;
  unpriced: number;
  /** 1 when it begins without its final usage, and -1 when that comes. */
  incomplete: number;
}

type Stored = Omit<Added, 'unpriced' | 'cost'> & { id: string; cost: number | null };

const FIND = `SELECT id, ${OWNER}, at, input, output, cache_read AS cacheRead, cache_write AS cacheWrite, cost, incomplete
  FROM replies WHERE id IN (?, ?)`;
const ADD = `INSERT INTO replies (id, machine_id, session_id, subagent_id, model, at, input, output, cache_read, cache_write, cost, incomplete, context)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET ${adding('input output cache_read cache_write cost incomplete')}, context = excluded.context`;

const hashOf = (id: string): number => Number.parseInt(hash('sha1', id).slice(0, 13), 16);

/** Each reply of a model, once, however many lines and forks repeat it. */
export class ReplyStore {
  readonly #sql: Sql;
  readonly #bareIdsUntil: number;
  #hasPruned: boolean;

  constructor(sql: Sql, meta: MetaStore) {
    this.#sql = sql;
    this.#bareIdsUntil = meta.get(BARE_IDS_UNTIL) ?? 0;
    this.#hasPruned = sql.get('SELECT 1 FROM pruned_replies LIMIT 1') !== undefined;
  }

  /** Each field's largest value counts. Undefined if this report of it adds nothing. */
  add(session: SessionName, reply: Reply): Added | undefined {
    const id = `${reply.id}/${reply.variant}`;
    const ids = [id, reply.at <= this.#bareIdsUntil ? reply.id : id];
    const known = this.#sql.get<Stored>(FIND, ...ids);
    if (
      !known &&
      this.#hasPruned &&
      this.#sql.get('SELECT 1 FROM pruned_replies WHERE id_hash IN (?, ?)', ...ids.map(hashOf))
    )
      return undefined;
    const more = (field: keyof Tokens | 'cost'): number => Math.max(0, (reply[field] ?? 0) - (known?.[field] ?? 0));
    const tokens = {
      input: more('input'),
      output: more('output'),
      cacheRead: more('cacheRead'),
      cacheWrite: more('cacheWrite'),
    };
    const incomplete = known ? (reply.incomplete ? 0 : -known.incomplete) : Number(reply.incomplete);
    if (tokenCount(tokens) === 0 && (!known || incomplete === 0)) return undefined;

    const { machineId, id: sessionId } = session;
    const { model, at } = reply;
    const owner = known ?? { machineId, sessionId, subagentId: reply.subagentId ?? '', model, at };
    // One that the CLI's own figure has priced stays priced.
    const cost = (known ?? reply).cost === null ? null : more('cost');
    this.#sql.run(
      ADD,
      ...[known?.id ?? id, owner.machineId, owner.sessionId, owner.subagentId, owner.model, owner.at],
      ...[...TOKEN_KINDS.map((kind) => tokens[kind]), cost, incomplete, reply.context],
    );
    return Object.assign(owner, tokens, {
      cost: cost ?? 0,
      unpriced: cost === null ? tokenCount(tokens) : 0,
      incomplete,
    });
  }

  /** Shares what a run has cost beyond its priced replies among the others, by their tokens. */
  price({ id, machineId }: SessionName, { since, at, dollars }: RunCost): Added[] {
    const inRun = 'FROM replies WHERE session_id = ? AND machine_id = ? AND at BETWEEN ? AND ?';
    const values = [id, machineId, since, at];
    const select = (which: string): Stored[] =>
      this.#sql.all(
        `SELECT id, ${OWNER}, at, input, output, cache_read AS cacheRead, cache_write AS cacheWrite, cost ${inRun} AND ${which}`,
        ...values,
      );
    const left =
      dollars - (this.#sql.get<{ cost: number }>(`SELECT total(cost) AS cost ${inRun}`, ...values)?.cost ?? 0);
    const unpriced = select('cost IS NULL');
    // A reply and the figure that covers it come in either order, so the last share is corrected.
    const sharers =
      unpriced.length > 0
        ? unpriced
        : select(`priced_by_cli ${left < 0 ? 'AND cost > 0' : ''} ORDER BY at DESC LIMIT 1`);
    const tokens = sharers.reduce((sum, reply) => sum + tokenCount(reply), 0);
    if (tokens === 0) return [];
    const shares = sharers.map((reply) => {
      const cost = Math.max((left * tokenCount(reply)) / tokens, -(reply.cost ?? 0));
      this.#sql.run('UPDATE replies SET cost = coalesce(cost, 0) + ?, priced_by_cli = 1 WHERE id = ?', cost, reply.id);
      return { ...reply, ...NO_USAGE, cost, unpriced: reply.cost === null ? -tokenCount(reply) : 0, incomplete: 0 };
    });
    return unpriced.length > 0 && left < 0
      ? [...shares, ...this.price({ id, machineId }, { since, at, dollars })]
      : shares;
  }

  /** The context in use at each of the main agent's last replies, oldest first. */
  contextHistory({ id, machineId }: SessionName, limit: number): { at: number; tokens: number }[] {
    const query = `SELECT at, context AS tokens FROM replies
      WHERE session_id = ? AND machine_id = ? AND subagent_id = '' AND context > 0 ORDER BY at DESC LIMIT ?`;
    return this.#sql.all<{ at: number; tokens: number }>(query, id, machineId, limit).reverse();
  }

  /** Only single replies go. The totals stay. */
  prune(before: number, limit: number): number {
    const gone = this.#sql.all<{ id: string }>(
      'DELETE FROM replies WHERE rowid IN (SELECT rowid FROM replies WHERE at < ? LIMIT ?) RETURNING id',
      before,
      limit,
    );
    for (const { id } of gone) this.#sql.run('INSERT OR IGNORE INTO pruned_replies (id_hash) VALUES (?)', hashOf(id));
    this.#hasPruned ||= gone.length > 0;
    return gone.length;
  }
}
