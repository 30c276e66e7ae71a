// What a call's row says, and what it opens to.

import type { Block, Describe } from '../../adapters/describe.ts';
import { clip } from '../../lib/text.ts';
import type { CallOutcome } from '../../state/facts.ts';
import type { Call } from '../../state/story-calls.ts';
import type { DiffLine } from '../../state/view-schema.ts';

export interface CallDetail {
  subject: string;
  diff: DiffLine[];
  added: number;
  removed: number;
  blocks: Block[];
  /** The event that has the whole, if this is only the start of it. */
  restAt: number | null;
}

export interface Room {
  lines: number;
  characters: number;
}

export const PREVIEW: Room = { lines: 20, characters: 1500 };
export const WHOLE: Room = { lines: Infinity, characters: Infinity };

const RESULTS: Record<CallOutcome, Omit<Block, 'text'>> = {
  ok: { label: 'Output', style: 'code' },
  failed: { label: 'Error', style: 'error' },
  denied: { label: 'Reason', style: 'text' },
  interrupted: { label: 'Reason', style: 'text' },
};

export function detailOf(call: Call, directory: string | null, room: Room, describe: Describe): CallDetail {
  const { subject, diff, input, output } = describe.call(call, directory);
  const blocks = [...input, { ...RESULTS[call.outcome ?? 'ok'], text: output }].filter(
    ({ text }) => text.trim() !== '',
  );
  const shownBlocks = blocks.map((block) => ({ ...block, text: excerpt(block.text, room) }));
  const shownDiff = startOf(diff, room);
  const isCut = shownDiff.at(-1) !== diff.at(-1) || shownBlocks.some(({ text }, index) => text !== blocks[index]?.text);
  // What was turned down, or failed, changed no line.
  const changed = (call.outcome ?? 'ok') === 'ok' ? diff : [];
  return {
    subject,
    diff: shownDiff,
    added: changed.filter(({ kind }) => kind === 'added').length,
    removed: changed.filter(({ kind }) => kind === 'removed').length,
    blocks: shownBlocks,
    restAt: isCut ? call.fullest.id : null,
  };
}

export function excerpt(text: string, { lines, characters }: Room): string {
  const clipped = clip(text, characters);
  const all = clipped.split('\n');
  return all.length > lines + 1 ? `${all.slice(0, lines).join('\n')}\n…` : clipped;
}

function startOf(diff: DiffLine[], room: Room): DiffLine[] {
  const shown: DiffLine[] = [];
  let left = room.characters;
  for (const line of diff.slice(0, room.lines)) {
    if (line.text.length > left) return [...shown, { ...line, text: `${line.text.slice(0, left)}…` }];
    shown.push(line);
    left -= line.text.length;
  }
  return shown;
}
