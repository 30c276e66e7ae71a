// A session is stored as a series of changes, because writing all of it at each event costs ten times the event.
import type { Session } from '../state/session.ts';

/** A run of items that a list keeps from the version before: its start and its end. */
type Run = [start: number, end: number];

export interface SessionChange {
  fields: Partial<Session>;
  /** The long lists, of which an event changes an item or two. */
  lists: { [Name in 'calls' | 'files']?: (Session[Name][number] | Run)[] };
}

/** The reducer never changes an object in place, so what is the same object is unchanged. */
export function changeBetween(before: Session, after: Session): SessionChange {
  const fields: Record<string, unknown> = {};
  for (const name of Object.keys(after) as (keyof Session)[]) {
    if (after[name] !== before[name] && name !== 'calls' && name !== 'files') fields[name] = after[name];
  }
  return { fields, lists: { calls: edited(before.calls, after.calls), files: edited(before.files, after.files) } };
}

export function withChange(before: Session, { fields, lists }: SessionChange): Session {
  const session = { ...before, ...fields };
  return { ...session, calls: restored(session.calls, lists.calls), files: restored(session.files, lists.files) };
}

function edited<Item>(before: Item[], after: Item[]): (Item | Run)[] | undefined {
  if (before === after) return undefined;
  const edits: (Item | Run)[] = [];
  let run: Run | undefined;
  for (const item of after) {
    if (run && before[run[1]] === item) {
      run[1]++;
      continue;
    }
    const index = before.indexOf(item);
    run = index === -1 ? undefined : [index, index + 1];
    edits.push(run ?? item);
  }
  return edits;
}

const restored = <Item extends object>(before: Item[], edits: (Item | Run)[] | undefined): Item[] =>
  edits?.flatMap((edit) => (Array.isArray(edit) ? before.slice(edit[0], edit[1]) : [edit])) ?? before;
