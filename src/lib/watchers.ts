import { type FSWatcher, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf, messageOf } from './errors.ts';

/** Watches folders as far as the system lets us. A watcher can miss changes, so its user must also look now and then. */
export class Watchers {
  readonly #byFolder = new Map<string, FSWatcher>();
  readonly #onFailure: (cause: string) => void;
  /** The folders that the system has refused to watch, each with its listener. */
  readonly #refused = new Map<string, (name: string) => void>();
  /** The listeners of folders that a recursive watcher above them serves. */
  readonly #nested = new Map<string, (name: string) => void>();
  readonly #isRecursive: boolean;
  #closed = false;

  /** macOS drops events whenever a watcher opens or closes, so there one serves all the folders below it. */
  constructor(onFailure: (cause: string) => void, isRecursive = process.platform === 'darwin') {
    this.#isRecursive = isRecursive;
    this.#onFailure = onFailure;
  }

  get count(): number {
    return this.#byFolder.size + this.#nested.size;
  }

  /** Tries one refused folder after another again, and tells whether any is still refused. */
  get hasFailed(): boolean {
    for (const [folder, onChange] of this.#refused) {
      this.add(folder, onChange);
      if (this.#refused.has(folder)) return true;
    }
    return false;
  }

  has(folder: string): boolean {
    return this.#byFolder.has(folder) || this.#nested.has(folder);
  }

  add(folder: string, onChange: (name: string) => void): void {
    if (this.#closed || this.has(folder)) return;
    const isServed = this.#isRecursive && [...this.#byFolder.keys()].some((top) => folder.startsWith(`${top}/`));
    if (isServed) return void this.#nested.set(folder, onChange);
    try {
      this.#refused.delete(folder);
      const watcher = watch(folder, { recursive: this.#isRecursive }, (event, name) => {
        if (event === 'rename' && name === basename(folder)) this.#renew(folder, onChange);
        if (name?.includes('/')) this.#nested.get(join(folder, dirname(name)))?.(basename(name));
        else if (name) onChange(name);
      });
      this.#byFolder.set(
        folder,
        watcher.on('error', () => this.remove(folder)),
      );
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return;
      this.#refused.set(folder, onChange);
      this.#onFailure(codeOf(error) ?? messageOf(error));
    }
  }

  /** Stops watching a folder and those below it. */
  remove(top: string): void {
    for (const listeners of [this.#refused, this.#nested])
      for (const folder of listeners.keys()) if (`${folder}/`.startsWith(`${top}/`)) listeners.delete(folder);
    for (const [folder, watcher] of this.#byFolder) {
      if (folder !== top && !folder.startsWith(`${top}/`)) continue;
      watcher.close();
      this.#byFolder.delete(folder);
    }
  }

  /** A folder's removal and a change of its mode are reported alike, and one made in its place needs a new watcher. */
  #renew(folder: string, onChange: (name: string) => void): void {
    const old = this.#byFolder.get(folder);
    this.#byFolder.delete(folder);
    this.add(folder, onChange);
    old?.close();
  }

  close(): void {
    this.#closed = true;
    this.#refused.clear();
    this.#nested.clear();
    for (const watcher of this.#byFolder.values()) watcher.close();
    this.#byFolder.clear();
  }
}
