// How a turn ended, by its last message.

import { closeSync, openSync, readSync } from 'node:fs';
import { resolve } from 'node:path';
import { statOf } from '../../../lib/files.ts';
import { type JsonObject, parseObject, textOf } from '../../../lib/json.ts';
import { sanitize } from '../../../lib/sanitize.ts';
import { textIn } from '../tools.ts';

interface TurnEnd {
  outcome: 'done' | 'error';
  text: string | undefined;
  error?: string;
}

const TAIL_BYTES = 256 * 1024;

/** "[API Error: {…}]", in which the API's own reply may be quoted several times over. */
export function errorIn(content: string): TurnEnd {
  const words = /"message\\*":\s*\\*"([^"\\]+)/g;
  const text = [...content.matchAll(words)].at(-1)?.[1] ?? content.replace(/^\[API Error: (.*)\]$/s, '$1');
  return { outcome: 'error', text, error: /\b429\b|RESOURCE_EXHAUSTED|quota/.test(content) ? 'rate_limit' : 'unknown' };
}

/** For the hook that ends a turn, whose last line has been written by then. */
export function endOfTurn(root: string, { transcript_path: given, timestamp }: JsonObject): TurnEnd | undefined {
  const path = resolve(textOf(given) ?? '/');
  const stats = path.startsWith(`${root}/`) ? statOf(path) : undefined;
  if (!stats?.isFile()) return undefined;
  const bytes = Buffer.alloc(Math.min(stats.size, TAIL_BYTES));
  const file = openSync(path, 'r');
  try {
    readSync(file, bytes, { position: stats.size - bytes.length });
  } finally {
    closeSync(file);
  }
  for (const text of bytes.toString().split('\n').reverse()) {
    const line = parseObject(text);
    if (!line || !['user', 'gemini', 'error'].includes(String(line.type)) || String(line.timestamp) > String(timestamp))
      continue;
    const words = textIn(sanitize({ content: line.content }).content);
    if (line.type === 'error') return errorIn(words);
    return { outcome: 'done', text: (line.type === 'gemini' && !line.toolCalls && words) || undefined };
  }
  return undefined;
}
