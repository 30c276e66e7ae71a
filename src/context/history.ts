import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Entry } from '../events/entry.ts';
import type { Session } from '../state/session.ts';
import type { Outline } from '../store/context-events.ts';
import type { Store } from '../store/store.ts';

const PAGE = 1000;
// The hook that waits for a brief gives up after two seconds.
const MOST_EVENTS = 100_000;

/** One session's trusted events. It holds their outlines, and reads a payload only when asked for it. */
export class History {
  readonly #store: Store;
  readonly #byType = new Map<string, Outline[]>();
  readonly #callsByTool = new Map<string, Outline[]>();

  private constructor(store: Store) {
    this.#store = store;
  }

  /** Other sessions' hooks are answered between the pages. */
  static async of(store: Store, session: Session): Promise<History> {
    const history = new History(store);
    let before = Number.MAX_SAFE_INTEGER;
    for (let count = 0; count < MOST_EVENTS; count += PAGE) {
      const page = store.contextEvents.outline(session, before, PAGE);
      for (const outline of page) {
        file(history.#byType, outline.type, outline);
        if (outline.type === 'PostToolUse') file(history.#callsByTool, toolOf(outline), outline);
        before = outline.id;
      }
      if (page.length < PAGE) break;
      await nextTurn();
    }
    return history;
  }

  /** Oldest first, as is `calls`. */
  ofType(...types: string[]): Outline[] {
    return merged(types.map((type) => this.#byType.get(type) ?? []));
  }

  /** The calls that succeeded, of the tools that pass a test. */
  calls(isWanted: (tool: string) => boolean): Outline[] {
    return merged([...this.#callsByTool].filter(([tool]) => isWanted(tool)).map(([, calls]) => calls));
  }

  read(outlines: Outline[]): Entry[] {
    return outlines.flatMap(({ id }) => this.#store.events.get(id) ?? []);
  }
}

function file(lists: Map<string, Outline[]>, key: string, outline: Outline): void {
  const list = lists.get(key);
  if (list) list.push(outline);
  else lists.set(key, [outline]);
}

const merged = (lists: Outline[][]): Outline[] => ([] as Outline[]).concat(...lists).sort((a, b) => a.id - b.id);

/** A call's summary is "Tool: subject". */
const toolOf = ({ summary }: Outline): string => summary.split(': ', 1)[0] ?? '';

/** Of the events with one summary, only the last. Oldest first. */
export const distinct = (outlines: Outline[]): Outline[] =>
  [...new Map(outlines.map((outline) => [outline.summary, outline])).values()].sort((a, b) => a.id - b.id);
