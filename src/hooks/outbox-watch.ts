import { closeSync, fstatSync, mkdirSync, openSync, statSync } from 'node:fs';
import type { Services } from '../adapters/adapters.ts';
import { isoTime } from '../lib/text.ts';
import { Watchers } from '../lib/watchers.ts';

type Deps = Pick<Services, 'paths' | 'clock' | 'problems'>;

/** Keeps the outbox in being, and watched. */
export class OutboxWatch {
  readonly #deps: Deps;
  readonly #onChange: () => void;
  readonly #watchers: Watchers;
  /** While the folder is held open, one that is made in its place cannot get its inode. */
  #held: { descriptor: number; inode: number } | undefined;

  constructor(deps: Deps, onChange: () => void) {
    this.#deps = deps;
    this.#onChange = onChange;
    this.#watchers = new Watchers((cause) =>
      deps.problems.report(
        'outbox-watch',
        `Cannot watch ${deps.paths.outbox} (${cause}), so tool events show a second or two late.`,
      ),
    );
  }

  ensure(): void {
    const { paths, problems, clock } = this.#deps;
    const inode = statSync(paths.outbox, { throwIfNoEntry: false })?.ino;
    if (this.#held && inode !== this.#held.inode) {
      problems.report(
        'outbox-deleted',
        `${paths.outbox} was deleted at ${isoTime(clock.now())}, with any hook events that still waited in it. It has been made again.`,
        { isPast: true },
      );
      this.close();
    }
    if (inode === undefined) mkdirSync(paths.outbox, { recursive: true, mode: 0o700 });
    if (!this.#held) {
      const descriptor = openSync(paths.outbox, 'r');
      this.#held = { descriptor, inode: fstatSync(descriptor).ino };
    }
    this.#watchers.add(paths.outbox, this.#onChange);
    if (this.#watchers.has(paths.outbox)) problems.clear('outbox-watch');
  }

  close(): void {
    this.#watchers.remove(this.#deps.paths.outbox);
    if (this.#held) closeSync(this.#held.descriptor);
    this.#held = undefined;
  }
}
