import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Entry } from '../events/entry.ts';
import type { Session } from '../state/session.ts';
import type { Outline } from '../store/context-events.ts';
import type { Store } from '../store/store.ts';

const PAGE = 2000;
// The hook that waits for a brief gives up after two seconds.
const MOST_EVENTS = 100_000;

/** One session's trusted events. It holds their outlines, and reads a payload only when asked for it. */
export class History {
  /** Oldest first. */
  readonly outlines: Outline[];
  readonly #store: Store;

  constructor(store: Store, outlines: Outline[]) {
    this.#store = store;
    this.outlines = outlines;
  }

  /** Other sessions' hooks are answered between the pages. */
  static async of(store: Store, session: Session): Promise<History> {
    const outlines: Outline[] = [];
    for (;;) {
      const page = store.contextEvents.outline(session, outlines.at(-1)?.id ?? Number.MAX_SAFE_INTEGER, PAGE);
      outlines.push(...page);
      if (page.length < PAGE || outlines.length >= MOST_EVENTS) return new History(store, outlines.reverse());
      await nextTurn();
    }
  }

  ofType(...types: string[]): Outline[] {
    return this.outlines.filter(({ type }) => types.includes(type));
  }

  /** The calls that succeeded, of the tools that pass a test. */
  calls(isWanted: (tool: string) => boolean): Outline[] {
    return this.ofType('PostToolUse').filter((outline) => isWanted(toolOf(outline)));
  }

  read(outlines: Outline[]): Entry[] {
    return outlines.flatMap(({ id }) => this.#store.events.get(id) ?? []);
  }
}

/** A call's summary is "Tool: subject". */
export const toolOf = ({ summary }: Outline): string => summary.split(': ', 1)[0] ?? '';

/** Of the events with one summary, only the last. Oldest first. */
export const distinct = (outlines: Outline[]): Outline[] =>
  [...new Map(outlines.map((outline) => [outline.summary, outline])).values()].sort((a, b) => a.id - b.id);
