import { isDeepStrictEqual } from 'node:util';
import type { Fact } from '../../state/facts.ts';
import type { Notes } from '../../state/notes.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { ModMessage } from './mod-protocol.ts';

/** What a mod's message tells that its session does not know yet. Most tell nothing, and so cost no write. */
export function factsFromMod({ usage, retries }: ModMessage, session: SessionState): Fact[] {
  const limits = usage?.limits.map(({ kind, percentUsed: percent, resetsAt }) => {
    const at = Date.parse(resetsAt ?? '');
    return { kind, percent, resetsAt: at > 0 && at < 9e12 ? at : null, readAt: usage.readAt };
  });
  const told: Notes = { hasMod: true, ...(limits?.length && { limits }), ...(usage?.spent && { spent: usage.spent }) };
  const isNews = !isDeepStrictEqual({ ...session.notes, ...told }, session.notes);
  const facts: Fact[] = isNews ? [{ kind: 'noted', notes: told }] : [];
  if (usage?.window && usage.window !== session.context.window)
    facts.push({ kind: 'window-sized', tokens: usage.window });
  return retries ? [...facts, { kind: 'retrying', count: retries }] : facts;
}
