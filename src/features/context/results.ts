import type { Services } from '../../adapters/adapters.ts';
import { Alarm } from '../../lib/alarm.ts';
import { isoTime, oneLine } from '../../lib/text.ts';
import { deliveryAt } from '../../state/event.ts';
import { isRelayed, type Session } from '../../state/session.ts';
import type { ResultRecord, StoredResult } from '../../store/results.ts';
import type { Batch } from '../../tracker/batch.ts';
import type { Change } from '../../tracker/change.ts';
import { ownEvent } from '../../tracker/own-events.ts';
import { BLANK_RECORD, patchIn, type Reported, type ResultPatch, withPatch } from './result-patches.ts';
import type { ResultJson } from './schemas.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'runInBackground'>;

// How long a result waits for the CLI's own figures. A busy parent hears of a background subagent much later.
const FIGURES_MS = 2000;
const RETRY_MS = 5000;
const RESULTS_LISTED = 200;

/** Pieces together what each subagent did, and logs it once it has finished. */
export class Results {
  readonly #deps: Deps;
  readonly #alarm: Alarm;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#alarm = new Alarm(deps.clock, () => deps.runInBackground(this.#logDue()));
  }

  start(): void {
    this.#alarm.setBy(this.#deps.store.results.nextDueAt());
  }

  stop(): void {
    this.#alarm.stop();
  }

  /** Oldest first. */
  of(session: Session, { trustedOnly = false } = {}): ResultJson[] {
    return this.#deps.store.results
      .ofSession(session, RESULTS_LISTED)
      .filter(({ record }) => isFinished(record) && (record.trusted || !trustedOnly))
      .map(resultJson)
      .reverse();
  }

  /** Runs in the change's transaction. An event's second channel can say more than its first, so both are read. */
  take(change: Change): void {
    const { session, event, entries } = change;
    const reported: Reported[] = event?.line ? [Object.assign({}, event, event.line)] : entries;
    for (const each of reported) {
      const patch = patchIn(each);
      if (session && patch) this.#apply(change, session, each, patch);
    }
  }

  #apply(change: Change, session: Session, { kind, at }: Reported, patch: ResultPatch): void {
    const { store, clock } = this.#deps;
    const key = patch.subagentId ?? this.#subagentOf(session, patch) ?? patch.callId;
    const stored = key ? store.results.get(session, key) : undefined;
    // A task notification is about a background command as often as about a subagent.
    if (!key || (!stored && kind === 'prompt')) return;
    const stops = kind === 'subagent-ended' && change.entries.some((entry) => entry.kind === kind);
    const before = stored?.record ?? BLANK_RECORD;
    const known = stops && before.stopped && at > (before.endedAt ?? 0) ? reopened(before) : before;
    const record = withPatch(known, patch);
    const finishes = isFinished(record) && !isFinished(known);
    record.stopped ||= stops;
    record.trusted &&= change.trusted;
    if (finishes) record.live = change.delivery === 'live';

    // A relay logs its own results, and imported ones are no news.
    const isNews = finishes && change.delivery !== 'import' && !isRelayed(session);
    let dueAt = isNews ? clock.now() + FIGURES_MS : (stored?.dueAt ?? null);
    if (dueAt !== null && patch.final) dueAt = clock.now();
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
  #subagentOf(session: Session, { callId, type }: ResultPatch): string | undefined {
    const results = this.#deps.store.results.ofSession(session, RESULTS_LISTED);
    const began = this.#deps.store.events.callStart(session.id, callId ?? '')?.at ?? Infinity;
    const fits = ({ record }: StoredResult): boolean =>
      record.callId === null && record.type === type && (record.startedAt ?? 0) >= began;
    return (results.find(({ record }) => record.callId === callId) ?? results.findLast(fits))?.key;
  }

  async #logDue(): Promise<void> {
    const { tracker, store, clock } = this.#deps;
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
    const { store, clock } = this.#deps;
    const { machineId, sessionId, at } = due;
    const record = { ...due.record, tokens: due.record.tokens ?? store.results.lastReplyTokens(due) ?? null };
    const result = { ...due, dueAt: null, record };
    store.results.save(result);
    const session = batch.session(machineId, sessionId);
    const summary = oneLine(`${record.type ?? 'Subagent'} ${record.outcome}${record.task ? `: ${record.task}` : ''}`);
    const line = { type: 'SubagentResult', summary, data: resultJson(result) };
    const delivery = record.live ? deliveryAt(at, clock.now()) : 'backlog';
    batch.log(ownEvent(line, session ?? machineId, at, { sessionId, trusted: record.trusted, delivery }));
  }
}

/** The transcripts of a CLI's own helpers end too, but they have neither a type nor a call. */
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
