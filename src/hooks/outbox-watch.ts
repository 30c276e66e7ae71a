import { closeSync, type FSWatcher, fstatSync, mkdirSync, openSync, statSync, watch } from 'node:fs';
import type { Core } from '../core.ts';
import { codeOf, messageOf } from '../errors.ts';
import { isoTime } from '../text.ts';

/** Keeps the outbox in being, and watched. */
export class OutboxWatch {
  readonly #core: Core;
  readonly #onChange: () => void;
  #watcher: FSWatcher | undefined;
  /** While the folder is held open, one that is made in its place cannot get its inode. */
  #held: { descriptor: number; inode: number } | undefined;

  constructor(core: Core, onChange: () => void) {
    this.#core = core;
    this.#onChange = onChange;
  }

  ensure(): void {
    const { paths, problems, clock } = this.#core;
    const inode = statSync(paths.outbox, { throwIfNoEntry: false })?.ino;
    if (this.#held && inode !== this.#held.inode) {
      problems.report(
        'outbox-deleted',
        `${paths.outbox} was deleted at ${isoTime(clock.now())}, with any hook events that still waited in it. It has been made again.`,
      );
      this.close();
    }
    if (inode === undefined) mkdirSync(paths.outbox, { recursive: true, mode: 0o700 });
    if (!this.#held) {
      const descriptor = openSync(paths.outbox, 'r');
      this.#held = { descriptor, inode: fstatSync(descriptor).ino };
    }
    this.#watcher ??= this.#watch();
  }

  close(): void {
    this.#watcher?.close();
    this.#watcher = undefined;
    if (this.#held) closeSync(this.#held.descriptor);
    this.#held = undefined;
  }

  #watch(): FSWatcher | undefined {
    const { paths, problems } = this.#core;
    try {
      const watcher = watch(paths.outbox, this.#onChange);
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
