import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { parseObject } from '../../../lib/json.ts';
import { labelOf } from '../../../lib/text.ts';

const TAIL_BYTES = 64 * 1024;

/** The permission mode that Claude Code wrote as it exited. No hook reports Shift+Tab, and a crash writes nothing. */
export function modeAtExit(transcript: string): string | undefined {
  const [file, tail] = [openSync(transcript, 'r'), Buffer.alloc(TAIL_BYTES)];
  try {
    const length = readSync(file, tail, { position: Math.max(0, fstatSync(file).size - TAIL_BYTES) });
    const lines = tail
      .toString('utf8', 0, length)
      .split('\n')
      .map((line) => parseObject(line) ?? {});
    const last = lines.slice(1 + lines.findLastIndex(({ type }) => type === 'user' || type === 'assistant'));
    const hasExited = last.some(({ type }) => type === 'cost-state');
    return hasExited ? labelOf(last.findLast(({ type }) => type === 'permission-mode')?.permissionMode) : undefined;
  } finally {
    closeSync(file);
  }
}
