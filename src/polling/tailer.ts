import { basename, dirname, join, relative, sep } from 'node:path';
import type { Transcripts } from '../adapters/adapter.ts';
import type { Services } from '../adapters/adapters.ts';
import { DAY_MS } from '../lib/clock.ts';
import { isShortage } from '../lib/errors.ts';
import { statOf } from '../lib/files.ts';
import { inRotation } from '../lib/lists.ts';
import type { Watchers } from '../lib/watchers.ts';
import { isLive, type Session } from '../state/session.ts';
import type { SessionState } from '../state/working-state.ts';
import { RECENT_MS } from './transcript-events.ts';
import {
  EXTENSION,
  firstIn,
  sessionsIn,
  subagentsOf,
  type TranscriptAdapter,
  transcriptAt,
} from './transcript-files.ts';
import type { TranscriptReader } from './transcript-reader.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines' | 'runInBackground'>;

// Watchers only make things prompt. They are a limited resource that editors want too, so old folders get none.
const MOST_WATCHERS = 500;
const MOST_ON_RECENT_FOLDERS = 64;
// Each reconciliation looks at this many of the other folders and of the old files, in rotation.
const FOLDERS_SWEPT = 100;
const FILES_SWEPT = 5;
const SEARCH_EVERY_MS = 5000;

/** Finds one CLI's transcripts that are live or recent, and has them read as they grow. */
export class Tailer {
  /** It has come across a transcript that only an import would read. */
  hasOld = false;
  readonly #deps: Deps;
  readonly #adapter: TranscriptAdapter;
  readonly #transcripts: Transcripts;
  readonly #reader: TranscriptReader;
  readonly #watchers: Watchers;
  /** Each session's main file. Folder names are lossy, so a session is found by its id. */
  readonly #fileOf = new Map<string, string>();
  readonly #listedAt = new Map<string, number>();
  /** Readings that have not begun, by what they are to read. A change meanwhile needs no second one. */
  readonly #waiting = new Map<string, Promise<void>>();
  readonly #nextFolders = inRotation(() => this.#transcripts.folders());
  readonly #nextFiles = inRotation(() => this.#fileOf);
  /** The sessions whose reading failed for lack of file descriptors. */
  readonly #cutShort = new Set<string>();
  #searchedAt = -Infinity;

  constructor(deps: Deps, adapter: TranscriptAdapter, reader: TranscriptReader, watchers: Watchers) {
    this.#deps = deps;
    this.#adapter = adapter;
    this.#transcripts = adapter.transcripts;
    this.#reader = reader;
    this.#watchers = watchers;
  }

  /** Looks for new folders. */
  discover(): void {
    for (const root of this.#transcripts.roots()) {
      // On a new machine the root appears only with the first session.
      this.#watchers.add(dirname(root), () => this.discover());
      this.#watchers.add(root, (name) => this.#onChange(root, name));
      if (this.#listedAt.get(root) === statOf(root)?.mtimeMs) continue;
      // This comes first, since it may fail.
      const holdsSessions = this.#transcripts.folders().includes(root);
      if (!this.#hasChanged(root)) continue;
      if (holdsSessions) this.#listSessions(root);
      this.#listNewFolders();
    }
  }

  /** Lists every folder that has changed, watched or not, for a caller that must not miss a file. */
  listAll(): void {
    for (const folder of this.#transcripts.folders()) if (this.#hasChanged(folder)) this.#listSessions(folder);
  }

  async reconcile(live: SessionState[]): Promise<void> {
    this.discover();
    if (this.#watchers.count >= MOST_WATCHERS) this.#unwatchAllBut(live);
    for (const folder of this.#nextFolders(FOLDERS_SWEPT)) if (this.#hasChanged(folder)) this.#listSessions(folder);
    for (const [id, path] of this.#nextFiles(FILES_SWEPT)) this.#examine(id, path);
    const behind = live.filter((session) => session.status.state !== 'idle' || this.#hasGrown(session));
    await Promise.all(behind.map((session) => this.catchUp(session)));
  }

  /** Reads what a watcher has not told of. */
  async probe(live: SessionState[]): Promise<void> {
    const isLost = ({ id, firstPrompt, status, attributes }: SessionState): boolean =>
      (attributes.process !== undefined || attributes.hosted === true) &&
      (firstPrompt !== null || status.state !== 'idle') &&
      !this.find(id, attributes.transcriptPath);
    const now = this.#deps.clock.now();
    if (Math.abs(now - this.#searchedAt) >= SEARCH_EVERY_MS && live.some(isLost)) {
      this.#searchedAt = now;
      this.listAll();
    }
    const again = [...this.#cutShort].map((id) => ({ id }));
    this.#cutShort.clear();
    await Promise.all(
      [...again, ...live.filter((session) => this.#hasGrown(session))].map((session) => this.catchUp(session)),
    );
  }

  /** Reads a session's transcript and its subagents' to their ends. */
  catchUp({ id, attributes }: Pick<SessionState, 'id'> & Partial<Pick<SessionState, 'attributes'>>): Promise<void> {
    return this.#read(id, id, () => {
      // Its CLI may keep it in a folder that we have only just heard of.
      if (attributes?.transcriptPath && this.#transcripts.roots().some((root) => !this.#listedAt.has(root)))
        this.discover();
      const main = this.find(id, attributes?.transcriptPath);
      if (!main) return [];
      const { folders, files } = subagentsOf(this.#transcripts, main);
      const top = this.#topFolderOf(main);
      if (this.#isLive(id)) this.#watch(dirname(main), MOST_WATCHERS);
      if (top && this.#isLive(id)) this.#watchSubagents(id, [top, ...folders]);
      return [main, ...files];
    });
  }

  /** A session's main file. A payload's path is only a hint, and only at a folder that we have listed. */
  find(id: string, hint: string | undefined): string | undefined {
    const isIt = (path: string | undefined): path is string =>
      path !== undefined &&
      this.#listedAt.has(dirname(path)) &&
      statOf(path) !== undefined &&
      this.#transcripts.sessionOf(path) === id;
    const known = this.#fileOf.get(id);
    // Entering a worktree moves the file.
    const moved = (): string[] =>
      known ? [...this.#listedAt.keys()].map((folder) => join(folder, basename(known))) : [];
    const path = [known, hint].find(isIt) ?? moved().find(isIt);
    if (path) this.#fileOf.set(id, path);
    else this.#fileOf.delete(id);
    // A resume can make a second file for a moment.
    if (!path && known) this.#listSessions(dirname(known));
    return this.#fileOf.get(id);
  }

  /** Its last lines are still seen, by the watcher on its main file's folder. */
  release({ id }: Session): void {
    const main = this.#fileOf.get(id);
    const top = main && this.#topFolderOf(main);
    if (top) this.#watchers.remove(top);
  }

  /** The folder beside a main file, under which its subagents' files are. */
  #topFolderOf(main: string): string | undefined {
    const folder = this.#transcripts.subagents?.folderOf?.(main);
    return folder && join(dirname(main), relative(dirname(main), folder).split(sep)[0] ?? '');
  }

  #read(key: string, sessionId: string, paths: () => string[]): Promise<void> {
    const reading =
      this.#waiting.get(key) ??
      this.#reader.read(
        sessionId,
        () => {
          this.#waiting.delete(key);
          return paths();
        },
        { adapter: this.#adapter },
      );
    this.#waiting.set(key, reading);
    reading.catch((error) => isShortage(error) && this.#cutShort.add(sessionId));
    return reading;
  }

  #hasGrown({ id, attributes }: SessionState): boolean {
    const main = this.#fileOf.get(id) ?? (attributes.transcriptPath && this.find(id, attributes.transcriptPath));
    if (!main) return false;
    const file = transcriptAt(this.#transcripts, main, id);
    return !file || this.#reader.unreadBytes(file) > 0;
  }

  #watch(folder: string, limit: number): void {
    if (this.#watchers.count < limit) this.#watchers.add(folder, (name) => this.#onChange(folder, name));
  }

  #unwatchAllBut(live: SessionState[]): void {
    const needed = live.flatMap(({ id }) => this.#fileOf.get(id) ?? []);
    const roots = this.#transcripts.roots();
    for (const folder of this.#listedAt.keys())
      if (!roots.includes(folder) && !needed.some((file) => file.startsWith(folder + sep)))
        this.#watchers.remove(folder);
  }

  #watchSubagents(id: string, folders: string[]): void {
    const { runInBackground } = this.#deps;
    for (const folder of folders) {
      this.#watchers.add(folder, (name) => {
        const path = join(folder, name);
        runInBackground(name.endsWith(EXTENSION) ? this.#read(path, id, () => [path]) : this.catchUp({ id }));
      });
    }
  }

  /** A folder can be made inside a new one before that is watched, so this goes on until none is new. */
  #listNewFolders(): void {
    const fresh = this.#transcripts.folders().filter((it) => !this.#listedAt.has(it) && this.#hasChanged(it));
    for (const folder of fresh) this.#listSessions(folder);
    if (fresh.length > 0) this.#listNewFolders();
  }

  #listSessions(folder: string): void {
    if (this.#deps.clock.now() - (this.#listedAt.get(folder) ?? 0) < 2 * DAY_MS)
      this.#watch(folder, MOST_ON_RECENT_FOLDERS);
    try {
      for (const [id, path] of sessionsIn(this.#transcripts, folder))
        if (this.#fileOf.get(id) !== path) this.#examine(id, path);
    } catch (error) {
      // It then counts as changed, and is listed again.
      this.#listedAt.set(folder, 0);
      throw error;
    }
  }

  #onChange(folder: string, name: string): void {
    const id = this.#transcripts.sessionOf(join(folder, name));
    if (id) this.#examine(id, join(folder, name));
    // The folder for a session's subagents has appeared.
    else if (this.#fileOf.has(name)) this.#deps.runInBackground(this.catchUp({ id: name }));
    else if (name.endsWith(EXTENSION) && statOf(join(folder, name))?.isFile())
      this.#deps.runInBackground(this.#readStray(join(folder, name)));
    else if (statOf(join(folder, name))?.isDirectory()) this.#listNewFolders();
  }

  /** Only its lines tell whose it is, as with a subagent's file in an older layout. */
  async #readStray(path: string): Promise<void> {
    const id = await firstIn(path, (line) => this.#transcripts.sessionIn?.(line));
    if (id && this.#isLive(id)) await this.#read(path, id, () => [path]);
  }

  #examine(id: string, path: string): void {
    const file = transcriptAt(this.#transcripts, path, id);
    if (!file) return;
    const isRecent = this.#deps.clock.now() - file.modifiedAt < RECENT_MS;
    if (isRecent || !this.#fileOf.has(id)) this.#fileOf.set(id, path);
    // A session that we know of may have gone on, and ended, while no server ran.
    const isWanted = isRecent || this.#deps.store.sessions.machinesWith(id).includes(this.#deps.machines.localId);
    this.hasOld ||= !isWanted;
    if (isWanted && this.#reader.unreadBytes(file) > 0) this.#deps.runInBackground(this.catchUp({ id }));
  }

  /** Whether a folder's entries have changed since this was last asked. */
  #hasChanged(folder: string): boolean {
    const stats = statOf(folder);
    const before = this.#listedAt.get(folder);
    if (stats?.isDirectory()) this.#listedAt.set(folder, stats.mtimeMs);
    else this.#listedAt.delete(folder);
    return stats?.isDirectory() === true && stats.mtimeMs !== before;
  }

  #isLive(id: string): boolean {
    const { tracker, machines } = this.#deps;
    return isLive(tracker.session(machines.localId, id));
  }
}
