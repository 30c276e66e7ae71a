import type { FileHandle } from 'node:fs/promises';
import { parseObject } from './json.ts';

export interface Lines {
  /** A line that is too long to hold is given as null. */
  lines: (string | null)[];
  /** The byte after the last of them. */
  end: number;
}

// Small enough that hooks are answered between two chunks.
const CHUNK_BYTES = 128 * 1024;
const LONGEST_LINE_BYTES = 32 * 1024 * 1024;
const NEWLINE = 0x0a;

/** The whole lines of JSON between two offsets, a chunk at a time. Half a line is left for the next reading. */
export async function* readLines(
  file: FileHandle,
  start: number,
  size: number,
  chunkBytes = CHUNK_BYTES,
): AsyncGenerator<Lines> {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  const takePending = (rest: Buffer): string | null => {
    const line = pendingBytes + rest.length > LONGEST_LINE_BYTES ? null : Buffer.concat([...pending, rest]).toString();
    pending = [];
    pendingBytes = 0;
    return line;
  };

  const buffer = Buffer.allocUnsafe(Math.min(chunkBytes, size - start));
  let position = start;
  while (position < size) {
    const { bytesRead } = await file.read({ buffer, position, length: Math.min(buffer.length, size - position) });
    if (bytesRead === 0) return;
    const chunk = buffer.subarray(0, bytesRead);
    const lines: Lines['lines'] = [];
    let from = 0;
    for (let newline = chunk.indexOf(NEWLINE); newline !== -1; newline = chunk.indexOf(NEWLINE, from)) {
      lines.push(pendingBytes > 0 ? takePending(chunk.subarray(from, newline)) : chunk.toString('utf8', from, newline));
      from = newline + 1;
    }
    pendingBytes += bytesRead - from;
    if (pendingBytes > LONGEST_LINE_BYTES) pending = [];
    else if (from < bytesRead) pending.push(Buffer.from(chunk.subarray(from)));
    if (lines.length > 0) yield { lines, end: position + from };
    position += bytesRead;
  }

  // No part of an object is valid JSON, so a last line that parses lacks only its newline.
  const last = takePending(Buffer.alloc(0));
  if (last?.trimEnd().endsWith('}') && parseObject(last)) yield { lines: [last], end: position };
}
