// Sessions that `claude --bg` runs. Each job has a file, <claude folder>/jobs/<id>/state.json.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { namesIn, orAbsent } from '../../lib/files.ts';
import { parseObject, textOf } from '../../lib/json.ts';
import type { SessionState } from '../../state/working-state.ts';
import { folderOfTranscript } from './folders.ts';

interface Job {
  /** The start of its first session's id, which it keeps through /clear and /resume. */
  id: string;
  firstSessionId: string;
  /** It began with this session, but now holds another. */
  hasMovedOn: boolean;
  isStopped: boolean;
}

export function jobOf(session: SessionState, transcript = session.attributes.transcriptPath): Job | undefined {
  const folder = folderOfTranscript(transcript);
  if (!folder) return undefined;
  const jobs = namesIn(join(folder, 'jobs')).flatMap((id) => {
    const text = orAbsent(() => readFileSync(join(folder, 'jobs', id, 'state.json'), 'utf8'));
    const { sessionId: first, resumeSessionId: present = first, detail } = parseObject(text ?? '') ?? {};
    return [first, present].includes(session.id)
      ? {
          id,
          firstSessionId: textOf(first) ?? session.id,
          hasMovedOn: present !== session.id,
          isStopped: detail === 'stopped',
        }
      : [];
  });
  // A conversation that is resumed by its own id after /clear gets a second job, which is the one that runs.
  const holding = jobs.filter(({ hasMovedOn }) => !hasMovedOn);
  return holding.find(({ firstSessionId }) => firstSessionId === session.id) ?? holding[0] ?? jobs[0];
}

export function startedJob(output: string): { idPrefix: string; attach: string } | undefined {
  // Where it has started a copy, a note names the original too, but within a line.
  const idPrefix = /^\s*claude attach ([\da-f]{8})\b/m.exec(stripVTControlCharacters(output))?.[1];
  return idPrefix ? { idPrefix, attach: `claude attach ${idPrefix}` } : undefined;
}
