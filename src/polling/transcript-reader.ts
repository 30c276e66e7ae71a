import type { Services } from '../adapters/adapters.ts';
import { codeOf, isShortage, messageOf } from '../lib/errors.ts';
import { statOf } from '../lib/files.ts';
import type { CostReport } from '../state/usage.ts';
import { loadPricer, type Pricer } from './prices.ts';
import { type Chunk, callLookupIn, type ScanJob, scan } from './scan.ts';
import { RECENT_MS, TranscriptEvents } from './transcript-events.ts';
import {
  hasTranscripts,
  isInside,
  type TranscriptAdapter,
  type TranscriptFile,
  transcriptAt,
} from './transcript-files.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines' | 'problems' | 'adapters'>;

export interface Reading {
  /** Whose files they are, if not the usual CLI's. */
  adapter?: TranscriptAdapter;
  /** Make no card for a session that has none. */
  importing?: boolean;
  /** Of lines before this time, only the usage is taken. */
  keptSince?: number;
  /** Take the usage and leave the offsets, for a full reading to follow. Each reply counts once, however often it is read. */
  usageOnly?: boolean;
  signal?: AbortSignal;
  /** How much one commit takes in. More is quicker, where no hook waits. */
  chunkBytes?: number;
  /** By default a file is scanned on this thread. */
  scan?(job: ScanJob): AsyncIterable<Chunk>;
  onBytes?(count: number): void;
  /** Is told of lines and files that could not be read. By default the Logging tab does. */
  onFault?(message: string): void;
}

/** Reads transcripts on from their stored offsets. An offset is committed with the events before it. */
export class TranscriptReader {
  readonly #deps: Deps;
  /** The reading under way for each session; the next one waits for it. */
  readonly #turns = new Map<string, Promise<unknown>>();
  readonly #stopping = new AbortController();
  #pricer: Pricer | undefined;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  get stopped(): boolean {
    return this.#stopping.signal.aborted;
  }

  unreadBytes(file: TranscriptFile): number {
    const { position } = this.#deps.store.progress.cursor(file.cursor);
    return position > file.size ? file.size : file.size - position;
  }

  jobFor({ cli }: TranscriptAdapter, file: TranscriptFile, { usageOnly = false, chunkBytes }: Reading): ScanJob {
    return { cli, file, cursor: this.#deps.store.progress.cursor(file.cursor), usageOnly, chunkBytes };
  }

  /** `paths` gives the session's files, the main one first, when their turn has come. */
  read(sessionId: string, paths: () => string[], reading: Reading = {}): Promise<void> {
    const work = (this.#turns.get(sessionId) ?? Promise.resolve()).then(() =>
      this.#readAll(sessionId, paths(), reading),
    );
    const turn: Promise<unknown> = Promise.allSettled([work]).then(
      () => this.#turns.get(sessionId) === turn && this.#turns.delete(sessionId),
    );
    this.#turns.set(sessionId, turn);
    return work;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#turns.values());
  }

  async #readAll(sessionId: string, paths: string[], reading: Reading): Promise<void> {
    const adapter = reading.adapter ?? this.#deps.adapters.usual;
    if (!hasTranscripts(adapter)) return;
    const { problems, store, tracker } = this.#deps;
    let lastCost: CostReport | undefined;
    // A subagent's file names no folder, and its usage may be counted before there is a session.
    let root: string | undefined;
    for (const path of paths) {
      if (this.#isStopped(reading)) return;
      const faults: string[] = [];
      const file = transcriptAt(adapter.transcripts, path, sessionId);
      if (file && this.unreadBytes(file) === 0) {
        const { memo } = store.progress.cursor(file.cursor);
        root ??= memo.root;
        lastCost ??= memo.cost;
        continue;
      }
      if (!file && reading.importing)
        faults.push(`Skipped ${path}: it was moved or removed meanwhile. Run the import again.`);
      else if (file && !isInside(path, adapter.transcripts))
        faults.push(`Skipped ${path}: it is a link that leads out of its folder.`);
      else if (file) {
        const events = await this.#readFile(adapter, file, { ...reading, root }, faults);
        root ??= events.root;
        // The CLI's figure covers its subagents too, and what only a second reading finds, so it is settled again.
        const isOutdated = events.endsInRepeatedCost || (lastCost && events.hasReplies);
        lastCost ??= events.lastCost;
        if (isOutdated && lastCost) await tracker.submit(events.costEvent({ ...lastCost, again: true }));
        // Lines that were skipped stay lost, so that notice stays.
        if (events.broken > 0) {
          const lost = `Skipped ${events.broken} line(s) of ${path}: not a JSON object, over 32 MB or nested too deeply.`;
          if (reading.onFault) reading.onFault(lost);
          else problems.report('transcript-lines', lost, { isPast: true });
        }
      }
      if (reading.onFault) faults.forEach(reading.onFault);
      else if (faults[0]) problems.report(`transcript:${path}`, faults[0], { holds: () => statOf(path) !== undefined });
      else problems.clear(`transcript:${path}`);
    }
  }

  async #readFile(
    adapter: TranscriptAdapter,
    file: TranscriptFile,
    reading: Reading & { root: string | undefined },
    faults: string[],
  ): Promise<TranscriptEvents> {
    const { tracker, store, clock } = this.#deps;
    const { importing = false, keptSince = 0, usageOnly = false, onBytes } = reading;
    this.#pricer ??= loadPricer();
    const price = this.#pricer;
    const job = this.jobFor(adapter, file, reading);
    let { position, memo } = structuredClone(job.cursor);
    const fromHere = (): TranscriptEvents =>
      new TranscriptEvents(this.#deps, adapter, file, {
        price,
        importing,
        keptSince,
        usageOnly,
        memo: Object.assign(memo, { root: memo.root ?? reading.root }),
        isFromStart: position === 0,
      });
    let events = fromHere();
    try {
      for await (const chunk of reading.scan?.(job) ?? scan(adapter, job, callLookupIn(store))) {
        if (this.#isStopped(reading)) return events;
        const { start, end, tail, reader } = chunk;
        if (start !== position) {
          [position, memo] = [start, {}];
          events = fromHere();
        }
        Object.assign(memo, { tail, reader });
        const translated = events.from(chunk);
        await tracker.commit((batch) => {
          batch.applyLines(translated);
          if (usageOnly) return;
          if (memo.skippedBefore) store.retention.noteGapBefore(memo.skippedBefore);
          store.progress.setCursor(file.cursor, { position: end, memo });
        });
        onBytes?.(end - start);
        position = end;
      }
      const tick = events.closingTick();
      if (tick) await tracker.commit((batch) => batch.applyLines([tick]));
      // In a recent file, the rest of the line may yet come.
      if (position < file.size && clock.now() - file.modifiedAt > RECENT_MS)
        faults.push(`Left the last ${file.size - position} bytes of ${file.path}: no line feed ends them.`);
    } catch (error) {
      if (!codeOf(error)?.match(/^E[A-Z]+$/) || (isShortage(error) && !importing)) throw error;
      if (codeOf(error) !== 'ENOENT' || importing) faults.push(`Cannot read ${file.path}: ${messageOf(error)}`);
    }
    return events;
  }

  #isStopped({ signal }: Reading): boolean {
    return this.stopped || signal?.aborted === true;
  }
}
