// Reads a transcript file and translates its lines. It changes nothing, so it can run ahead, and on another thread.
import { type FileHandle, open } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import type { TranscriptLine, TranscriptSource, Transcripts } from '../adapters/adapter.ts';
import { digest } from '../lib/digest.ts';
import { type JsonObject, parseObject } from '../lib/json.ts';
import { isTooDeep } from '../lib/json-depth.ts';
import { readLines } from '../lib/json-lines.ts';
import { factIn } from '../state/facts.ts';
import type { Cursor } from '../store/progress.ts';
import type { Store } from '../store/store.ts';
import type { TranscriptAdapter, TranscriptFile } from './transcript-files.ts';

export interface ScanJob {
  cli: string;
  file: TranscriptFile;
  cursor: Cursor;
  usageOnly: boolean;
  chunkBytes: number | undefined;
}

export interface Chunk {
  /** Its offsets. A start that is not the cursor's tells that the file has been written anew. */
  start: number;
  end: number;
  /** Each `identity` has become the id of a receipt. */
  lines: TranscriptLine[];
  /** How many lines could not be read. */
  broken: number;
  /** These lines have been read before. */
  isRepeat: boolean;
  /** What the cursor must remember after them. */
  tail: number;
  reader: JsonObject;
}

export type CallLookup = (sessionId: string, callId: string) => ReturnType<TranscriptSource['callStart']>;

const TAIL_BYTES = 256;

export const callLookupIn =
  (store: Store): CallLookup =>
  (sessionId, callId) =>
    factIn(store.events.callStart(sessionId, callId) ?? { facts: [] }, 'call-started');

/** Throws an error with a system error's `code` for a file that cannot be read. */
export async function* scan(
  { label, transcripts }: TranscriptAdapter,
  { file, cursor, usageOnly, chunkBytes }: ScanJob,
  lookUp: CallLookup,
): AsyncGenerator<Chunk> {
  const handle = await open(file.path);
  try {
    const { position, memo } = (await isRewritten(handle, file, cursor))
      ? { position: 0, memo: {} as Cursor['memo'] }
      : cursor;
    if (position === 0 && (await isUtf16(handle)))
      throw Object.assign(new Error(`it is saved as UTF-16, and ${label} writes UTF-8.`), { code: 'EILSEQ' });
    const reader = memo.reader ?? {};
    const callStart: TranscriptSource['callStart'] = (id) => lookUp(file.sessionId, id);
    const translate = transcripts.reader({ ...file, memo: reader, usageOnly, callStart });
    const isWanted = usageOnly ? transcripts.bearsOnUsage : undefined;
    // What has been read before is read apart from the rest, since its tools have been counted.
    const readBefore = Math.min(memo.former?.position ?? 0, file.size);
    let start = position;
    for (const size of start < readBefore ? [readBefore, file.size] : [file.size]) {
      for await (const { lines, end } of readLines(handle, start, size, chunkBytes)) {
        const tail = await tailOf(handle, end);
        yield { start, end, ...translated(lines, translate, isWanted), isRepeat: end <= readBefore, tail, reader };
        start = end;
      }
    }
  } finally {
    await handle.close();
  }
}

function translated(
  texts: (string | null)[],
  translate: ReturnType<Transcripts['reader']>,
  isWanted: Transcripts['bearsOnUsage'],
): Pick<Chunk, 'lines' | 'broken'> {
  const lines: TranscriptLine[] = [];
  let broken = 0;
  for (const text of texts) {
    if (text && isWanted?.(text) === false) continue;
    const parsed = text === null || isTooDeep(text) ? undefined : parseObject(text);
    if (!parsed && text?.trim() !== '') broken++;
    const line = parsed && translate(parsed);
    if (!line) continue;
    for (const event of line.events) event.identity &&= digest(event.identity);
    lines.push(line);
  }
  return { lines, broken };
}

/** A file that is shorter than its offset, or differs just before it, has been written anew. */
const isRewritten = async (
  handle: FileHandle,
  { size }: TranscriptFile,
  { position, memo }: Cursor,
): Promise<boolean> => position > size || (memo.tail !== undefined && memo.tail !== (await tailOf(handle, position)));

async function tailOf(handle: FileHandle, end: number): Promise<number> {
  const length = Math.min(end, TAIL_BYTES);
  return crc32((await handle.read({ buffer: Buffer.alloc(length), position: end - length })).buffer);
}

async function isUtf16(handle: FileHandle): Promise<boolean> {
  const { buffer } = await handle.read({ buffer: Buffer.alloc(2), position: 0 });
  return ['fffe', 'feff'].includes(buffer.toString('hex'));
}
