// Sessions that `claude --bg` runs. Each has a file, <claude folder>/jobs/<start of its id>/state.json.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { orAbsent } from '../../lib/files.ts';
import { type JsonObject, parseObject } from '../../lib/json.ts';
import type { SessionState } from '../../state/working-state.ts';
import { folderOfTranscript } from './folders.ts';

export const jobIdOf = ({ id }: SessionState): string => id.slice(0, 8);

export function jobOf(session: SessionState, transcript = session.attributes.transcriptPath): JsonObject | undefined {
  const folder = folderOfTranscript(transcript);
  const text = folder && orAbsent(() => readFileSync(join(folder, 'jobs', jobIdOf(session), 'state.json'), 'utf8'));
  const job = parseObject(text ?? '');
  return job?.sessionId === session.id ? job : undefined;
}

export function startedJob(output: string): { idPrefix: string; attach: string } | undefined {
  const idPrefix = /\bclaude attach ([\da-f]{8})\b/.exec(output)?.[1];
  return idPrefix ? { idPrefix, attach: `claude attach ${idPrefix}` } : undefined;
}
