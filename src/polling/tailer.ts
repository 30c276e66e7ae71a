import { basename, dirname, join, relative, sep } from 'node:path';
import type { Transcripts } from '../adapters/adapter.ts';
import type { Services } from '../adapters/adapters.ts';
import { statOf } from '../lib/files.ts';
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

// Watchers are a limited resource that editors want too.
const MOST_WATCHERS = 1000;
// Each reconciliation looks at this many old files and folders, in rotation, in case a watcher has missed a change.
const SWEEP_STEPS = 5;

/** Finds one CLI's transcripts that are live or recent, and has them read as they grow. */
export class Tailer {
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
  #sweep: Iterator<unknown> = [].values();

  constructor(deps: Deps, adapter: TranscriptAdapter, reader: TranscriptReader, watchers: Watchers) {
    this.#deps = deps;
    this.#adapter = adapter;
    this.#transcripts = adapter.transcripts;
    this.#reader = reader;
    this.#watchers = watchers;
  }

  /** Looks for new folders, and for new files in those that are not watched. */
  discover(): void {
    const roots = this.#transcripts.roots();
    for (const root of roots) {
      // On a new machine the root appears only with the first session.
      this.#watchers.add(dirname(root), (name) => name === basename(root) && this.discover());
      this.#watchers.add(root, (name) =>
        this.#transcripts.folders().includes(root) ? this.#onChange(root, name) : this.#listFolders(),
      );
      if (this.#hasChanged(root)) this.#listFolders();
    }
    for (const folder of this.#listedAt.keys()) {
      if (!roots.includes(folder) && !this.#watchers.has(folder) && this.#hasChanged(folder))
        this.#listSessions(folder);
    }
  }

  /** Lists every folder that has changed, watched or not, for a caller that must not miss a file. */
  listAll(): void {
    for (const folder of this.#transcripts.folders()) if (this.#hasChanged(folder)) this.#listSessions(folder);
  }

  async reconcile(live: SessionState[]): Promise<void> {
    this.discover();
    for (let step = 0; step < SWEEP_STEPS; step++) {
      if (!this.#sweep.next().done) continue;
      this.#sweep = this.#sweepAll();
      break;
    }
    await Promise.all(live.filter((session) => this.#mayBeBehind(session)).map((session) => this.catchUp(session)));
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
    return path;
  }

  /** Its last lines are still seen, by the watcher on its main file's folder. */
  release({ id }: Session): void {
    const main = this.#fileOf.get(id);
    const top = main && this.#topFolderOf(main);
    if (top) this.#watchers.remove(top);
  }

  /** The folder beside a main file, under which its subagents' files are. */
  #topFolderOf(main: string): string | undefined {
    const folder = this.#transcripts.subagents?.folderOf(main);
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
    return reading;
  }

  #mayBeBehind({ id, status }: SessionState): boolean {
    const main = this.#fileOf.get(id);
    if (!main) return false;
    const file = transcriptAt(this.#transcripts, main, id);
    return status.state !== 'idle' || !file || this.#reader.unreadBytes(file) > 0;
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

  #listFolders(): void {
    const roots = this.#transcripts.roots();
    for (const folder of this.#transcripts.folders()) {
      // A CLI may keep its sessions in the root itself, which has just been found changed.
      if (roots.includes(folder) || (!this.#watchers.has(folder) && this.#hasChanged(folder)))
        this.#listSessions(folder);
    }
  }

  #listSessions(folder: string): void {
    if (this.#watchers.count < MOST_WATCHERS) this.#watchers.add(folder, (name) => this.#onChange(folder, name));
    for (const [id, path] of sessionsIn(this.#transcripts, folder))
      if (this.#fileOf.get(id) !== path) this.#examine(id, path);
  }

  #onChange(folder: string, name: string): void {
    const id = this.#transcripts.sessionOf(join(folder, name));
    if (id) this.#examine(id, join(folder, name));
    // The folder for a session's subagents has appeared.
    else if (this.#fileOf.has(name)) this.#deps.runInBackground(this.catchUp({ id: name }));
    else if (name.endsWith(EXTENSION) && statOf(join(folder, name))?.isFile())
      this.#deps.runInBackground(this.#readStray(join(folder, name)));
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
    if (isWanted && this.#reader.unreadBytes(file) > 0) this.#deps.runInBackground(this.catchUp({ id }));
  }

  *#sweepAll(): Generator<void> {
    for (const folder of this.#transcripts.folders()) {
      yield this.#hasChanged(folder) ? this.#listSessions(folder) : undefined;
    }
    for (const [id, path] of this.#fileOf) yield this.#examine(id, path);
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
