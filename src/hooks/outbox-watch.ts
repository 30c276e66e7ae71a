import { type FSWatcher, mkdirSync, statSync, watch } from 'node:fs';
import { basename } from 'node:path';
import type { Core } from '../core.ts';
import { codeOf, messageOf } from '../errors.ts';
import { isoTime } from '../text.ts';

/** Keeps the outbox in being, and watched. */
export class OutboxWatch {
  readonly #core: Core;
  readonly #onChange: () => void;
  #watcher: FSWatcher | undefined;
  #inode: number | undefined;
  /** The watcher has said that its folder went. One made in its place may well have the same inode. */
  #removed = false;

  constructor(core: Core, onChange: () => void) {
    this.#core = core;
    this.#onChange = onChange;
  }

  ensure(): void {
    const { paths, problems, clock } = this.#core;
    const inode = statSync(paths.outbox, { throwIfNoEntry: false })?.ino;
    if (this.#inode !== undefined && (this.#removed || inode !== this.#inode)) {
      problems.report(
        'outbox-deleted',
        `${paths.outbox} was deleted at ${isoTime(clock.now())}, with any hook events that still waited in it. It has been made again.`,
      );
      this.close();
    }
    if (inode === undefined) mkdirSync(paths.outbox, { mode: 0o700 });
    this.#inode ??= statSync(paths.outbox).ino;
    this.#watcher ??= this.#watch();
  }

  close(): void {
    this.#watcher?.close();
    this.#watcher = undefined;
    this.#inode = undefined;
    this.#removed = false;
  }

  #watch(): FSWatcher | undefined {
    const { paths, problems } = this.#core;
    try {
      const watcher = watch(paths.outbox, (event, name) => {
        // macOS also names the folder when it has just been made, so its word is not taken.
        if (event === 'rename' && name === basename(paths.outbox) && process.platform === 'linux') this.#removed = true;
        this.#onChange();
      });
      problems.clear('outbox-watch');
      return watcher.on('error', () => this.close());
    } catch (error) {
      problems.report(
        'outbox-watch',
        `Cannot watch ${paths.outbox} (${codeOf(error) ?? messageOf(error)}), so tool events show a second or two late.`,
      );
      return undefined;
    }
  }
}
