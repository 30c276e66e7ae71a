// Transcripts are sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl. A subagent's is one like any other, but for its first line.

import { basename, join } from 'node:path';
import { namesIn } from '../../../lib/files.ts';
import { type JsonObject, objectOf, textOf } from '../../../lib/json.ts';
import { isSessionId } from '../../../state/session.ts';
import type { Attributes } from '../../../state/working-state.ts';
import type { Transcripts } from '../../adapter.ts';
import { headerReader } from '../../headers.ts';
import type { CodexPaths } from '../paths.ts';
import { reader } from './reader.ts';

interface Header {
  id: string;
  sessionId: string;
  cwd: string | undefined;
}

const MOST_KEPT = 100_000;

const numberedIn = (folder: string): string[] =>
  namesIn(folder).flatMap((name) => (/^\d+$/.test(name) ? join(folder, name) : []));

function headerIn({ type, payload }: JsonObject): Header | undefined {
  const { id, session_id: sessionId = id, cwd } = objectOf(payload);
  return type === 'session_meta' && isSessionId(id) && isSessionId(sessionId)
    ? { id, sessionId, cwd: textOf(cwd) }
    : undefined;
}

/** The transcripts, and what has been learnt of them as they were listed. */
export class Rollouts {
  readonly transcripts: Transcripts;
  readonly #mains = new Map<string, Attributes>();
  readonly #subagents = new Map<string, Set<string>>();

  constructor({ sessions, archive }: CodexPaths) {
    const read = headerReader((line, path) => this.#note(headerIn(line), path));
    const headerOf = (path: string): Header | undefined =>
      /^rollout-.*\.jsonl$/.test(basename(path)) ? read(path) : undefined;
    this.transcripts = {
      roots: () => [sessions, archive],
      folders() {
        const years = numberedIn(sessions);
        const months = years.flatMap(numberedIn);
        return [...years, ...months, ...months.flatMap(numberedIn), archive];
      },
      sessionOf(path) {
        const header = headerOf(path);
        return header?.id === header?.sessionId ? header?.id : undefined;
      },
      sessionIn: (line) => headerIn(line)?.sessionId,
      subagents: {
        filesOf: (mainFile) => [...(this.#subagents.get(headerOf(mainFile)?.id ?? '') ?? [])],
        idOf: (path) => headerOf(path)?.id,
      },
      reader,
    };
  }

  /** Whether this is a session's id, and it has a transcript. */
  has(id: string): boolean {
    return this.#mains.has(id);
  }

  attributesOf(id: string): Attributes | undefined {
    return this.#mains.get(id);
  }

  #note(header: Header | undefined, path: string): Header | undefined {
    if (!header || this.#mains.size + this.#subagents.size >= MOST_KEPT) return header;
    const { id, sessionId, cwd } = header;
    if (id === sessionId) this.#mains.set(id, { cwd, transcriptPath: path });
    else this.#subagents.set(sessionId, (this.#subagents.get(sessionId) ?? new Set<string>()).add(path));
    return header;
  }
}
