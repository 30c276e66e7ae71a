import { Alarm } from '../alarm.ts';
import type { Core } from '../core.ts';
import type { ResultJson } from '../present/context-schemas.ts';
import { projectOf } from '../state/board.ts';
import type { Session } from '../state/session.ts';
import type { ResultRecord, StoredResult } from '../store/results.ts';
import { isoTime, oneLine } from '../text.ts';
import type { Batch } from '../tracker/batch.ts';
import { type Change, deliveryAt } from '../tracker/report.ts';
import { BLANK_RECORD, type Clue, clueIn, type Told, withClue } from './result-clues.ts';

// How long a result waits for Claude Code's own figures. A busy parent hears of a background subagent much later.
const FIGURES_MS = 2000;
const RETRY_MS = 5000;
const RESULTS_LISTED = 200;

/** Pieces together what each subagent did, and logs it once it has finished. */
export class Results {
  readonly #core: Core;
  readonly #alarm: Alarm;

  constructor(core: Core) {
    this.#core = core;
    this.#alarm = new Alarm(core.clock, () => core.unattended(this.#logDue()));
  }

  start(): void {
    this.#alarm.setBy(this.#core.store.results.nextDueAt());
  }

  stop(): void {
    this.#alarm.stop();
  }

  /** Oldest first. */
  of(session: Session, { trustedOnly = false } = {}): ResultJson[] {
    return this.#core.store.results
      .ofSession(session, RESULTS_LISTED)
      .filter(({ record }) => isFinished(record) && (record.trusted || !trustedOnly))
      .map(resultJson)
      .reverse();
  }

  /** Runs in the change's transaction. An event's second road can say more than its first, so both are read. */
  take(change: Change): void {
    const { session, report, entries } = change;
    const told: Told[] = report?.draft
      ? [{ at: report.observation.at, source: report.observation.source, ...report.draft }]
      : entries;
    for (const event of told) {
      const clue = session && clueIn(event, session.attributes.agentType);
      if (clue) this.#takeClue(change, session, event, clue);
    }
  }

  #takeClue(change: Change, session: Session, { type, at }: Told, clue: Clue): void {
    const { store, machines, clock } = this.#core;
    const key = clue.subagentId ?? this.#subagentOf(session, clue) ?? clue.callId;
    const stored = key ? store.results.get(session, key) : undefined;
    // A task notification is about a background command as often as about a subagent.
    if (!key || (!stored && type === 'UserPromptSubmit')) return;
    const stops = type === 'SubagentStop' && change.entries.some((entry) => entry.type === type);
    const before = stored?.record ?? BLANK_RECORD;
    const known = stops && before.stopped && at > (before.endedAt ?? 0) ? reopened(before) : before;
    const record = withClue(known, clue);
    const finishes = isFinished(record) && !isFinished(known);
    record.stopped ||= stops;
    record.trusted &&= change.trusted;
    if (finishes) record.live = change.delivery === 'live';

    // A relay logs its own results, and imported ones are no news.
    const isNews = finishes && change.delivery !== 'import' && machines.get(session.machineId)?.kind !== 'relay';
    let dueAt = isNews ? clock.now() + FIGURES_MS : (stored?.dueAt ?? null);
    if (dueAt !== null && clue.final) dueAt = clock.now();
    store.results.save({
      sessionId: session.id,
      machineId: session.machineId,
      key,
      at: record.endedAt ?? at,
      dueAt,
      record,
    });
    this.#alarm.setBy(dueAt ?? undefined);
  }

  /** A call that fails does not name its subagent, which is the one that began during it and has no other call. */
  #subagentOf(session: Session, { callId, type }: Clue): string | undefined {
    const results = this.#core.store.results.ofSession(session, RESULTS_LISTED);
    const began = session.calls.find(({ id }) => id === callId)?.at ?? Infinity;
    const fits = ({ record }: StoredResult): boolean =>
      record.callId === null && record.type === type && (record.startedAt ?? 0) >= began;
    return (results.find(({ record }) => record.callId === callId) ?? results.findLast(fits))?.key;
  }

  async #logDue(): Promise<void> {
    const { tracker, store, clock } = this.#core;
    try {
      await tracker.commit((batch) => {
        for (const result of store.results.dueBy(clock.now())) this.#log(batch, result);
        this.#alarm.setBy(store.results.nextDueAt());
      });
    } catch (error) {
      this.#alarm.setBy(clock.now() + RETRY_MS);
      throw error;
    }
  }

  #log(batch: Batch, due: StoredResult): void {
    const { store, clock } = this.#core;
    const { machineId, sessionId, at } = due;
    const record = { ...due.record, tokens: due.record.tokens ?? store.results.lastReplyTokens(due) ?? null };
    const result = { ...due, dueAt: null, record };
    store.results.save(result);
    const session = batch.session(machineId, sessionId);
    const summary = oneLine(`${record.type ?? 'Subagent'} ${record.outcome}${record.task ? `: ${record.task}` : ''}`);
    const about = { at, machineId, sessionId, project: session ? projectOf(session) : null, trusted: record.trusted };
    batch.log(
      { ...about, type: 'SubagentResult', source: 'headspace', summary, data: resultJson(result) },
      record.live ? deliveryAt(at, clock.now()) : 'backlog',
    );
  }
}

/** The transcripts of Claude Code's own helpers end too, but they have neither a type nor a call. */
const isFinished = ({ outcome, type, callId }: ResultRecord): boolean => outcome !== null && (type ?? callId) !== null;

/** A finished subagent can be given more work. */
const reopened = (record: ResultRecord): ResultRecord => ({
  ...record,
  outcome: null,
  summary: null,
  startedAt: null,
  endedAt: null,
  durationMs: null,
  tokens: null,
});

function resultJson({ at, record }: StoredResult): ResultJson {
  const elapsed = record.startedAt === null ? null : Math.max(0, Math.round(at - record.startedAt));
  return {
    subagent_id: record.subagentId,
    tool_use_id: record.callId,
    type: record.type,
    task: record.task,
    outcome: record.outcome ?? 'completed',
    summary: record.summary,
    files_changed: record.files,
    duration_ms: record.durationMs ?? elapsed,
    tokens: record.tokens,
    finished_at: isoTime(at),
  };
}
