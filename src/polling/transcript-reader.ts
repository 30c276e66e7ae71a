import { type FileHandle, open } from 'node:fs/promises';
import type { Core } from '../core.ts';
import { codeOf, messageOf } from '../errors.ts';
import type { Report } from '../tracker/report.ts';
import { readLines } from './lines.ts';
import { loadPricer, type Pricer } from './prices.ts';
import { isInside, type TranscriptFile, transcriptAt } from './transcript-files.ts';
import { RECENT_MS, TranscriptReports } from './transcript-reports.ts';

export interface Reading {
  /** Make no card for a session that has none. */
  importing?: boolean;
  signal?: AbortSignal;
  /** How much one commit takes in. More is quicker, where no hook waits. */
  chunkBytes?: number;
  onBytes?(count: number): void;
  /** Hears of lines and files that could not be read. By default the Logging tab does. */
  onFault?(message: string): void;
}

/** Reads transcripts on from their stored offsets. An offset is committed with the events before it. */
export class TranscriptReader {
  readonly #core: Core;
  /** The reading under way for each session; the next one waits for it. */
  readonly #turns = new Map<string, Promise<unknown>>();
  readonly #stopping = new AbortController();
  #pricer: Promise<Pricer> | undefined;

  constructor(core: Core) {
    this.#core = core;
  }

  get stopped(): boolean {
    return this.#stopping.signal.aborted;
  }

  unreadBytes(file: TranscriptFile): number {
    return file.size - this.#offsetOf(file);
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
    let closingCost: Report | undefined;
    for (const path of paths) {
      if (this.#isStopped(reading)) return;
      const file = transcriptAt(path, sessionId);
      if (!file || this.unreadBytes(file) === 0 || !isInside(path, this.#core.paths.projects)) continue;
      const reports = await this.#readFile(file, reading);
      // The CLI's figure covers its subagents too, so it is shared out again once theirs are counted.
      if (closingCost) await this.#core.tracker.submit(closingCost);
      closingCost ??= reports.closingCost;
    }
  }

  async #readFile(file: TranscriptFile, reading: Reading): Promise<TranscriptReports> {
    const { tracker, store, problems, clock } = this.#core;
    const { importing = false, onBytes, onFault = (message) => problems.report('transcript', message) } = reading;
    this.#pricer ??= loadPricer();
    const reports = new TranscriptReports(this.#core, file, await this.#pricer, importing);
    let handle: FileHandle | undefined;
    try {
      handle = await open(file.path);
      let offset = this.#offsetOf(file);
      if (offset === 0 && (await isUtf16(handle))) {
        onFault(`Cannot read ${file.path}: it is saved as UTF-16, and Claude Code writes UTF-8.`);
        return reports;
      }
      for await (const { lines, end } of readLines(handle, offset, file.size, reading.chunkBytes)) {
        if (this.#isStopped(reading)) break;
        const chunk = reports.from(lines);
        await tracker.commit((batch) => {
          for (const report of chunk) batch.apply(report);
          store.progress.setCursor(file.cursor, end);
        });
        onBytes?.(end - offset);
        offset = end;
      }
      // In a recent file, the rest of the line may yet come.
      if (offset < file.size && !this.#isStopped(reading) && clock.now() - file.modifiedAt > RECENT_MS)
        onFault(`Left the last ${file.size - offset} bytes of ${file.path}: no line feed ends them.`);
    } catch (error) {
      if (!codeOf(error)?.match(/^E[A-Z]+$/)) throw error;
      if (codeOf(error) !== 'ENOENT') onFault(`Cannot read ${file.path}: ${messageOf(error)}`);
    } finally {
      await handle?.close();
    }
    if (reports.broken > 0)
      onFault(`Skipped ${reports.broken} line(s) of ${file.path}: not a JSON object, over 32 MB or nested too deeply.`);
    return reports;
  }

  /** A file that is shorter than its offset has been written anew. */
  #offsetOf({ cursor, size }: TranscriptFile): number {
    const offset = this.#core.store.progress.cursor(cursor) ?? 0;
    return offset > size ? 0 : offset;
  }

  #isStopped({ signal }: Reading): boolean {
    return this.stopped || signal?.aborted === true;
  }
}

async function isUtf16(handle: FileHandle): Promise<boolean> {
  const { buffer } = await handle.read({ buffer: Buffer.alloc(2), position: 0 });
  return ['fffe', 'feff'].includes(buffer.toString('hex'));
}
