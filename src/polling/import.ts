import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Adapters } from '../adapters/adapters.ts';
import { hasTranscripts, sessionsIn, subagentsOf, type TranscriptAdapter, transcriptAt } from './transcript-files.ts';
import type { Reading, TranscriptReader } from './transcript-reader.ts';

export interface ImportProgress {
  sessions: number;
  sessionsDone: number;
  /** What had not been read before. */
  bytes: number;
  bytesDone: number;
  /** When the oldest of the sessions began. */
  oldestAt: number;
  faults: string[];
  finished: boolean;
}

interface Unread {
  adapter: TranscriptAdapter;
  sessionId: string;
  paths: string[];
  bytes: number;
  createdAt: number;
}

const FAULTS_KEPT = 50;
const SESSIONS_PER_TURN = 100;

/** Reads every transcript that has unread lines into history and usage. It can be stopped and repeated at any point. */
export async function importTranscripts(
  reader: TranscriptReader,
  adapters: Adapters,
  onProgress: (progress: ImportProgress) => void,
  { signal, chunkBytes }: Pick<Reading, 'signal' | 'chunkBytes'>,
): Promise<void> {
  const unread = await findUnread(reader, adapters);
  const progress: ImportProgress = {
    sessions: unread.length,
    sessionsDone: 0,
    bytes: unread.reduce((sum, { bytes }) => sum + bytes, 0),
    bytesDone: 0,
    oldestAt: unread[0]?.createdAt ?? 0,
    faults: [],
    finished: false,
  };
  const onBytes = (count: number): void => {
    progress.bytesDone += count;
    onProgress(progress);
  };
  const onFault = (message: string): void => {
    if (progress.faults.length < FAULTS_KEPT) progress.faults.push(message);
  };
  for (const { adapter, sessionId, paths } of unread) {
    await reader.read(sessionId, () => paths, { adapter, importing: true, signal, chunkBytes, onBytes, onFault });
    if (signal?.aborted || reader.stopped) return;
    progress.sessionsDone++;
  }
  onProgress({ ...progress, finished: true });
}

/** Oldest first, so that what a fork repeats is credited to its parent. */
async function findUnread(reader: TranscriptReader, adapters: Adapters): Promise<Unread[]> {
  const found: Unread[] = [];
  for (const adapter of adapters.all.filter(hasTranscripts)) {
    const { transcripts } = adapter;
    for (const [sessionId, main] of transcripts.folders().flatMap((folder) => sessionsIn(transcripts, folder))) {
      const paths = [main, ...subagentsOf(transcripts, main).files];
      const files = paths.flatMap((path) => transcriptAt(transcripts, path, sessionId) ?? []);
      const bytes = files.reduce((sum, file) => sum + reader.unreadBytes(file), 0);
      // A running server goes on answering hooks meanwhile.
      if (
        found.push({ adapter, sessionId, paths, bytes, createdAt: files[0]?.createdAt ?? 0 }) % SESSIONS_PER_TURN ===
        0
      )
        await nextTurn();
    }
  }
  return found.filter(({ bytes }) => bytes > 0).sort((a, b) => a.createdAt - b.createdAt);
}
