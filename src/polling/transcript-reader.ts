import { type FileHandle, open } from 'node:fs/promises';
import type { Services } from '../adapters/adapters.ts';
import { codeOf, messageOf } from '../lib/errors.ts';
import { readLines } from '../lib/json-lines.ts';
import type { SessionEvent } from '../state/event.ts';
import { loadPricer, type Pricer } from './prices.ts';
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
  signal?: AbortSignal;
  /** How much one commit takes in. More is quicker, where no hook waits. */
  chunkBytes?: number;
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
  #pricer: Promise<Pricer> | undefined;

  constructor(deps: Deps) {
    this.#deps = deps;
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
    const adapter = reading.adapter ?? this.#deps.adapters.usual;
    if (!hasTranscripts(adapter)) return;
    let closingCost: SessionEvent | undefined;
    for (const path of paths) {
      if (this.#isStopped(reading)) return;
      const file = transcriptAt(adapter.transcripts, path, sessionId);
      if (!file || this.unreadBytes(file) === 0 || !isInside(path, adapter.transcripts.root)) continue;
      const events = await this.#readFile(adapter, file, reading);
      // The CLI's figure covers its subagents too, so it is shared out again once theirs are counted.
      if (closingCost) await this.#deps.tracker.submit(closingCost);
      closingCost ??= events.closingCost;
    }
  }

  async #readFile(adapter: TranscriptAdapter, file: TranscriptFile, reading: Reading): Promise<TranscriptEvents> {
    const { tracker, store, problems, clock } = this.#deps;
    const { importing = false, onBytes, onFault = (message) => problems.report('transcript', message) } = reading;
    this.#pricer ??= loadPricer();
    const events = new TranscriptEvents(this.#deps, adapter, file, await this.#pricer, importing);
    let handle: FileHandle | undefined;
    try {
      handle = await open(file.path);
      let offset = this.#offsetOf(file);
      if (offset === 0 && (await isUtf16(handle))) {
        onFault(`Cannot read ${file.path}: it is saved as UTF-16, and ${adapter.label} writes UTF-8.`);
        return events;
      }
      for await (const { lines, end } of readLines(handle, offset, file.size, reading.chunkBytes)) {
        if (this.#isStopped(reading)) break;
        const chunk = events.from(lines);
        await tracker.commit((batch) => {
          for (const event of chunk) batch.apply(event);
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
    if (events.broken > 0)
      onFault(`Skipped ${events.broken} line(s) of ${file.path}: not a JSON object, over 32 MB or nested too deeply.`);
    return events;
  }

  /** A file that is shorter than its offset has been written anew. */
  #offsetOf({ cursor, size }: TranscriptFile): number {
    const offset = this.#deps.store.progress.cursor(cursor) ?? 0;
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
