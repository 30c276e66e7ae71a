import { dirname } from 'node:path';
import type { TranscriptLine } from '../adapters/adapter.ts';
import type { Services } from '../adapters/adapters.ts';
import { DAY_MS } from '../lib/clock.ts';
import { groupBy } from '../lib/lists.ts';
import { PRUNED_FOR_SIZE, WHOLE_SINCE } from '../store/retention.ts';
import { allTranscripts } from './all-transcripts.ts';
import { callLookupIn } from './scan.ts';
import { ScanThread } from './scan-thread.ts';
import { firstIn, hasTranscripts, type TranscriptAdapter, type TranscriptFile } from './transcript-files.ts';
import type { Reading, TranscriptReader } from './transcript-reader.ts';

export type ImportDeps = Pick<
  Services,
  'config' | 'env' | 'clock' | 'store' | 'tracker' | 'adapters' | 'findScanWorker'
>;

export interface ImportProgress {
  sessions: number;
  sessionsDone: number;
  /** What had not been read before. */
  bytes: number;
  bytesDone: number;
  /** Tokens and cost are taken first, in a quick pass of their own. */
  hasTotals: boolean;
  /** When the oldest of the sessions began. */
  oldestAt: number;
  /** The sessions that began before what the history keeps, with the setting that decides that. */
  tooOld: { sessions: number; setting: string; value: number };
  faults: string[];
  finished: boolean;
}

interface Found {
  adapter: TranscriptAdapter;
  sessionId: string;
  files: (TranscriptFile & { firstAt: number })[];
}

/** The key in `meta` that says that an import has finished, or that the user wants none. */
export const IMPORT_SETTLED = 'import_settled';

/** The key in `meta` of what an import that has not finished still owes. The totals come first. */
export const IMPORT_OWES = 'import_owes';
export type Owed = 'totals' | 'conversations';

const FAULTS_KEPT = 1000;
const TOTALS_CHUNK_BYTES = 1024 * 1024;

const startOf = ({ files }: Found): number => files[0]?.firstAt ?? 0;

/**
 * Reads every transcript that has unread lines into history and usage. It can be stopped and repeated at any point.
 * With `isUnwatched` no page can look meanwhile, so it takes the quickest way: in one pass, from the oldest on.
 */
export async function importTranscripts(
  deps: ImportDeps,
  reader: TranscriptReader,
  onProgress: (progress: ImportProgress) => void,
  { signal, chunkBytes, isUnwatched }: Pick<Reading, 'signal' | 'chunkBytes'> & { isUnwatched?: boolean },
): Promise<void> {
  const faults: string[] = [];
  let unlisted = 0;
  const onFault = (message: string): unknown => (faults.length < FAULTS_KEPT ? faults.push(message) : unlisted++);
  const { keptSince, ...limit } = historyLimit(deps);
  const found = await findAll(deps, onFault);
  await rewindForGaps(deps, found, keptSince);

  const unread = await parentsFirst(
    found
      .map((session) => ({ ...session, bytes: session.files.reduce((sum, file) => sum + reader.unreadBytes(file), 0) }))
      .filter(({ bytes }) => bytes > 0),
  );
  const progress: ImportProgress = {
    sessions: unread.length,
    sessionsDone: 0,
    bytes: unread.reduce((sum, { bytes }) => sum + bytes, 0),
    bytesDone: 0,
    hasTotals: false,
    oldestAt: unread.reduce((oldest, session) => Math.min(oldest || Infinity, startOf(session)), 0),
    tooOld: { sessions: found.filter((session) => startOf(session) < keptSince).length, ...limit },
    faults: [],
    finished: false,
  };
  const onBytes = (count: number): void => {
    progress.bytesDone += count;
    onProgress(progress);
  };
  onProgress(progress);
  const { tracker, store } = deps;
  const owe = (owed: Owed): Promise<void> => tracker.commit(() => store.meta.set(IMPORT_OWES, owed));
  if (unread.length > 0) await owe('totals');
  const thread = new ScanThread(await deps.findScanWorker(), deps.env, callLookupIn(store));
  try {
    // Whatever is wrong with a file is told by the full reading.
    const totals = { usageOnly: true, signal, chunkBytes: TOTALS_CHUNK_BYTES, onFault() {} };
    if (!isUnwatched && !(await readInTurn(reader, thread, unread, totals, () => onProgress(progress)))) return;
    progress.hasTotals = !isUnwatched;
    if (progress.hasTotals) await owe('conversations');
    onProgress(progress);
    const whole = { keptSince, signal, chunkBytes, onBytes, onFault };
    const sessions = isUnwatched ? unread : newestFirst(unread);
    if (!(await readInTurn(reader, thread, sessions, whole, () => progress.sessionsDone++))) return;
  } finally {
    await thread.stop();
  }
  if (unlisted > 0) faults.push(`${unlisted} more files were skipped, or read only in part.`);
  await tracker.commit(() => settleImport(store));
  onProgress({ ...progress, faults, finished: true });
}

export function settleImport({ meta }: ImportDeps['store']): void {
  meta.set(IMPORT_SETTLED, true);
  meta.remove(IMPORT_OWES);
}

/** While one file is stored, the thread scans the next. Resolves to false if it was stopped. */
async function readInTurn(
  reader: TranscriptReader,
  thread: ScanThread,
  sessions: Found[],
  reading: Reading,
  onSession: () => void,
): Promise<boolean> {
  const queue = sessions.flatMap(({ adapter, files }) =>
    files.filter((file) => reader.unreadBytes(file) > 0).map(({ firstAt: _, ...file }) => ({ adapter, file })),
  );
  const following = new Map(queue.map(({ file }, index) => [file.path, queue[index + 1]]));
  const scan: Reading['scan'] = (job) => {
    const next = following.get(job.file.path);
    return thread.scan(job, next && reader.jobFor(next.adapter, next.file, reading));
  };
  for (const { adapter, sessionId, files } of sessions) {
    await reader.read(sessionId, () => files.map(({ path }) => path), { ...reading, adapter, scan, importing: true });
    if (reading.signal?.aborted || reader.stopped) return false;
    onSession();
  }
  return true;
}

/** Takes them oldest first. A fork must follow its parent, so those that begin alike, or overlap in a project, keep their order. */
function newestFirst(sessions: Found[]): Found[] {
  const runs: { sessions: Found[]; until: number }[] = [];
  const lastRunIn = new Map<string, (typeof runs)[number]>();
  const runFrom = new Map<number, (typeof runs)[number]>();
  for (const session of sessions) {
    const { path = '', modifiedAt = 0 } = session.files[0] ?? {};
    // A CLI that files its sessions by date counts as one project.
    const project = dirname(path).replace(/(\/\d+)+$/, '');
    let run = runFrom.get(startOf(session)) ?? lastRunIn.get(project);
    if (!run || startOf(session) > run.until) {
      run = { sessions: [], until: 0 };
      runs.push(run);
    }
    lastRunIn.set(project, run);
    runFrom.set(startOf(session), run);
    run.sessions.push(session);
    run.until = Math.max(run.until, modifiedAt, startOf(session));
  }
  return runs.sort((a, b) => b.until - a.until).flatMap((run) => run.sessions);
}

/** What a fork repeats is credited to whichever is read first. The two begin alike, and a copied file's own time tells nothing. */
async function parentsFirst<Session extends Found>(sessions: Session[]): Promise<Session[]> {
  const ownSince = new Map<Found, number>();
  const byStart = groupBy(sessions, (session) => String(startOf(session)));
  for (const session of [...byStart.values()].filter((alike) => alike.length > 1).flat()) {
    const [file] = session.files;
    if (!file) continue;
    const read = session.adapter.transcripts.reader({ ...file, memo: {}, callStart: () => undefined });
    const ownAt = (line?: TranscriptLine): number | undefined =>
      line?.replies?.length && !line.isCopy ? line.at : undefined;
    ownSince.set(session, (await firstIn(file.path, (line) => ownAt(read(line))).catch(() => undefined)) ?? Infinity);
  }
  return sessions.toSorted(
    (a, b) =>
      startOf(a) - startOf(b) ||
      (ownSince.get(a) ?? 0) - (ownSince.get(b) ?? 0) ||
      (a.files[0]?.createdAt ?? 0) - (b.files[0]?.createdAt ?? 0),
  );
}

/** Events before `keptSince` would be pruned again at once. */
function historyLimit({ config, clock, store }: ImportDeps): { keptSince: number; setting: string; value: number } {
  const { max_age_days: days, max_size_mb: size } = config.history;
  const byAge = { keptSince: clock.now() - days * DAY_MS, setting: 'history.max_age_days', value: days };
  const { limit = 0, before = 0 } = store.meta.get<{ limit: number; before: number }>(PRUNED_FOR_SIZE) ?? {};
  return size <= limit && before > byAge.keptSince
    ? { keptSince: before, setting: 'history.max_size_mb', value: size }
    : byAge;
}

async function findAll({ adapters, store }: ImportDeps, onFault: (message: string) => void): Promise<Found[]> {
  const found: Found[] = [];
  for (const adapter of adapters.all.filter(hasTranscripts)) {
    for (const [sessionId, files] of await allTranscripts(adapter.transcripts, onFault)) {
      const dated: Found['files'] = [];
      for (const file of files) {
        const read = adapter.transcripts.reader({ ...file, memo: {}, callStart: () => undefined });
        // A file that cannot be read is named when its turn comes.
        const firstAt =
          store.progress.cursor(file.cursor).memo.firstAt ??
          (await firstIn(file.path, (line) => read(line)?.at).catch(() => undefined));
        dated.push({ ...file, firstAt: firstAt ?? file.createdAt });
      }
      found.push({ adapter, sessionId, files: dated });
    }
  }
  return found;
}

/** When the history is to reach further back than it does, the files that have those lines are read again. Receipts keep the rest from counting twice. */
async function rewindForGaps({ store, tracker }: ImportDeps, found: Found[], keptSince: number): Promise<void> {
  const wholeSince = store.meta.get<number>(WHOLE_SINCE) ?? 0;
  if (keptSince >= wholeSince) return;
  await tracker.commit(() => {
    for (const { cursor, firstAt, modifiedAt } of found.flatMap(({ files }) => files)) {
      const { position, memo } = store.progress.cursor(cursor);
      if (position === 0 || firstAt >= wholeSince || modifiedAt < keptSince) continue;
      const former = {
        position: Math.max(position, memo.former?.position ?? 0),
        skippedBefore: memo.skippedBefore ?? 0,
      };
      store.progress.setCursor(cursor, { position: 0, memo: { firstAt, former } });
    }
    store.meta.set(WHOLE_SINCE, keptSince);
  });
}
