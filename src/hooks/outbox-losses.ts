import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Services } from '../adapters/adapters.ts';
import { DAY_MS } from '../lib/clock.ts';
import { codeOf } from '../lib/errors.ts';
import { isoTime, oneLine } from '../lib/text.ts';
import type { Listed } from './outbox-listing.ts';

type Deps = Pick<Services, 'paths' | 'clock' | 'log' | 'problems'>;

const FILES_KEPT = 50;
const DROPS_SHOWN_MS = 7 * DAY_MS;

/** Events that did not make it. Each kind is told from what is on disk, so that a restart hides none. */
export class Losses {
  readonly #deps: Deps;
  #lastCause: string | undefined;
  #serial = 0;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Never throws: a file that cannot be moved stays where it is, and must not hold up those after it. */
  setAside({ name, path }: Listed, cause: string): void {
    const { paths, clock, log, problems } = this.#deps;
    try {
      mkdirSync(paths.setAside, { recursive: true });
      renameSync(path, join(paths.setAside, `${clock.now()}-${this.#serial++}-${name.slice(0, 40)}`));
      log.warn({ file: name, cause }, 'An outbox file was set aside');
      for (const oldest of readdirSync(paths.setAside).sort().slice(0, -FILES_KEPT))
        rmSync(join(paths.setAside, oldest), { recursive: true, force: true });
      this.#lastCause = oneLine(cause);
      this.#show('outbox-set-aside', this.#aboutSetAside());
      problems.clear('outbox-unmovable');
    } catch (error) {
      problems.report(
        'outbox-unmovable',
        `A hook event could not be read, nor moved to ${paths.setAside} (${codeOf(error)}). It stays in ${paths.outbox}.`,
        { holds: () => existsSync(path) },
      );
    }
  }

  report(): void {
    const { paths, clock } = this.#deps;
    const droppedAt = statSync(paths.dropped, { throwIfNoEntry: false })?.mtimeMs;
    const isRecent = droppedAt !== undefined && clock.now() - droppedAt < DROPS_SHOWN_MS;
    if (droppedAt !== undefined && !isRecent) rmSync(paths.dropped, { force: true });
    this.#show('outbox-dropped', isRecent ? this.#aboutDropped(droppedAt) : undefined);
    this.#show('outbox-set-aside', this.#aboutSetAside());
  }

  #show(key: string, message: string | undefined): void {
    if (message) this.#deps.problems.report(key, message);
    else this.#deps.problems.clear(key);
  }

  #aboutSetAside(): string | undefined {
    const folder = this.#deps.paths.setAside;
    const count = existsSync(folder) ? readdirSync(folder).length : 0;
    if (count === 0) return undefined;
    const events = count === 1 ? '1 hook event' : `${count}${count < FILES_KEPT ? '' : ' or more'} hook events`;
    const last = this.#lastCause ? ` (the last: ${this.#lastCause})` : '';
    return `${events} could not be read${last}. Look in ${folder}, then empty it.`;
  }

  #aboutDropped(at: number): string {
    const file = this.#deps.paths.dropped;
    const count = readFileSync(file, 'utf8')
      .split('\n')
      .reduce((sum, line) => sum + (Number(line) || 0), 0);
    return `Hook events were dropped while no server took them, as the outbox was full or could not be written to: ${count} by ${isoTime(at)}. Delete ${file} to dismiss this.`;
  }
}
