// Transcripts are <project>/chats/session-<time>-<start of id>.jsonl, and subagents' are in chats/<session>/.

import { basename, dirname, join } from 'node:path';
import { namesIn, statOf } from '../../../lib/files.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { isSessionId } from '../../../state/session.ts';
import type { Transcripts } from '../../adapter.ts';
import { headerReader } from '../../headers.ts';
import { reader } from './reader.ts';

const sessionIn = ({ sessionId, kind }: JsonObject): string | undefined =>
  isSessionId(sessionId) && kind !== 'subagent' ? sessionId : undefined;

export function transcriptsIn(root: string): Transcripts {
  const read = headerReader(sessionIn);
  const sessionOf = (path: string): string | undefined =>
    /\/chats\/session-[^/]*\.jsonl$/.test(path) ? read(path) : undefined;
  const withChats = (project: string): string[] => [
    project,
    ...(statOf(join(project, 'chats')) ? [join(project, 'chats')] : []),
  ];
  return {
    roots: () => [root],
    folders: () => namesIn(root).flatMap((name) => withChats(join(root, name))),
    sessionOf,
    sessionIn,
    subagents: {
      folderOf: (mainFile) => join(dirname(mainFile), sessionOf(mainFile) ?? '-'),
      idOf: (path) => basename(path, '.jsonl'),
    },
    reader,
  };
}
