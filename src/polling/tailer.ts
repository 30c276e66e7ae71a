import { dirname, join } from 'node:path';
import type { Core } from '../core.ts';
import type { Session } from '../state/session.ts';
import { statOf } from './files.ts';
import {
  mainFileIn,
  projectFolders,
  sessionOfFile,
  sessionsIn,
  subagentsOf,
  transcriptAt,
} from './transcript-files.ts';
import type { TranscriptReader } from './transcript-reader.ts';
import { RECENT_MS } from './transcript-reports.ts';
import type { Watchers } from './watchers.ts';

// Watchers are a limited resource that editors want too.
const MOST_WATCHERS = 1000;
// Each reconciliation looks at this many old files and folders, in rotation, in case a watcher has missed a change.
const SWEEP_STEPS = 5;

/** Finds the transcripts that are live or recent, and has them read as they grow. */
export class Tailer {
  readonly #core: Core;
  readonly #reader: TranscriptReader;
  readonly #watchers: Watchers;
  /** The folder of each session's transcript. Folder names are lossy, so a session is found by its id. */
  readonly #folderOf = new Map<string, string>();
  readonly #listedAt = new Map<string, number>();
  /** Readings that have not begun, by what they are to read. A change meanwhile needs no second one. */
  readonly #waiting = new Map<string, Promise<void>>();
  #sweep: Iterator<unknown> = [].values();

  constructor(core: Core, reader: TranscriptReader, watchers: Watchers) {
    this.#core = core;
    this.#reader = reader;
    this.#watchers = watchers;
  }

  /** Looks for new project folders, and for new files in those that are not watched. */
  discover(): void {
    const { projects } = this.#core.paths;
    this.#watchers.add(projects, () => this.#listFolders());
    if (this.#hasChanged(projects)) this.#listFolders();
    for (const folder of this.#listedAt.keys()) {
      if (folder !== projects && !this.#watchers.has(folder) && this.#hasChanged(folder)) this.#listSessions(folder);
    }
  }

  async reconcile(live: Session[]): Promise<void> {
    this.discover();
    for (let step = 0; step < SWEEP_STEPS; step++) {
      if (!this.#sweep.next().done) continue;
      this.#sweep = this.#sweepAll();
      break;
    }
    await Promise.all(live.filter((session) => this.#mayBeBehind(session)).map((session) => this.catchUp(session)));
  }

  /** Reads a session's transcript and its subagents' to their ends. */
  catchUp({ id, attributes }: Pick<Session, 'id'> & Partial<Pick<Session, 'attributes'>>): Promise<void> {
    return this.#read(id, id, () => {
      const folder = this.#locate(id, attributes?.transcriptPath);
      if (!folder) return [];
      const { folders, files } = subagentsOf(folder, id);
      if (this.#isLive(id)) this.#watchSubagents(id, [join(folder, id), ...folders]);
      return [mainFileIn(folder, id), ...files];
    });
  }

  /** Its last lines are still seen, by the watcher on its project's folder. */
  release({ id }: Session): void {
    const folder = this.#folderOf.get(id);
    if (folder) this.#watchers.remove(join(folder, id));
  }

  #read(key: string, sessionId: string, paths: () => string[]): Promise<void> {
    const reading =
      this.#waiting.get(key) ??
      this.#reader.read(sessionId, () => {
        this.#waiting.delete(key);
        return paths();
      });
    this.#waiting.set(key, reading);
    return reading;
  }

  #mayBeBehind({ id, status }: Session): boolean {
    const folder = this.#folderOf.get(id);
    if (!folder) return false;
    const file = transcriptAt(mainFileIn(folder, id), id);
    return status.state !== 'idle' || !file || this.#reader.unreadBytes(file) > 0;
  }

  /** A payload's path is only a hint at the folder, and only at one that we have listed. */
  #locate(id: string, hint: string | undefined): string | undefined {
    const holdsIt = (folder: string | undefined): folder is string =>
      folder !== undefined && this.#listedAt.has(folder) && statOf(mainFileIn(folder, id)) !== undefined;
    const known = this.#folderOf.get(id);
    // Entering a worktree moves the file.
    const folder = [known, hint && dirname(hint)].find(holdsIt) ?? (known && [...this.#listedAt.keys()].find(holdsIt));
    if (folder) this.#folderOf.set(id, folder);
    else this.#folderOf.delete(id);
    return folder || undefined;
  }

  #watchSubagents(id: string, folders: string[]): void {
    const { unattended } = this.#core;
    for (const folder of folders) {
      this.#watchers.add(folder, (name) => {
        const path = join(folder, name);
        unattended(name.endsWith('.jsonl') ? this.#read(path, id, () => [path]) : this.catchUp({ id }));
      });
    }
  }

  #listFolders(): void {
    for (const folder of projectFolders(this.#core.paths.projects)) {
      if (!this.#watchers.has(folder) && this.#hasChanged(folder)) this.#listSessions(folder);
    }
  }

  #listSessions(folder: string): void {
    if (this.#watchers.count < MOST_WATCHERS) this.#watchers.add(folder, (name) => this.#onChange(folder, name));
    for (const id of sessionsIn(folder)) if (this.#folderOf.get(id) !== folder) this.#examine(folder, id);
  }

  #onChange(folder: string, name: string): void {
    const id = sessionOfFile(name);
    if (id) this.#examine(folder, id);
    // The folder for a session's subagents has appeared.
    else if (this.#folderOf.has(name)) this.#core.unattended(this.catchUp({ id: name }));
  }

  #examine(folder: string, id: string): void {
    const file = transcriptAt(mainFileIn(folder, id), id);
    if (!file) return;
    const isRecent = this.#core.clock.now() - file.modifiedAt < RECENT_MS;
    if (isRecent || !this.#folderOf.has(id)) this.#folderOf.set(id, folder);
    if (isRecent && this.#reader.unreadBytes(file) > 0) this.#core.unattended(this.catchUp({ id }));
  }

  *#sweepAll(): Generator<void> {
    for (const folder of projectFolders(this.#core.paths.projects)) {
      yield this.#hasChanged(folder) ? this.#listSessions(folder) : undefined;
    }
    for (const [id, folder] of this.#folderOf) yield this.#examine(folder, id);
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
    const { tracker, machines } = this.#core;
    return (tracker.session(machines.localId, id)?.status.state ?? 'ended') !== 'ended';
  }
}
