// A handler that is in two settings files runs twice, at the same moment and with the same payload.
import { bounded } from '../lib/lists.ts';

interface Seen {
  receipt: string;
  /** The hook's own process. */
  sender: string;
  content: string;
  at: number;
  /** It names its call, so no other event has its content. */
  isUnique: boolean;
}

// How far apart two handlers can start on a busy machine. Those of tool events run in the background.
const APART_MS = 1500;
const UNIQUE_APART_MS = 30_000;
const KEPT_PER_AGENT = 64;
const AGENTS_KEPT = 1000;

/** Remembers the latest hooks of each agent, to know one that comes a second time. */
export class RepeatedHooks {
  readonly #byAgent = new Map<string, Seen[]>();

  /** The same delivery may be asked about again, after a commit that failed. */
  isRepeat(agent: string, hook: Seen): boolean {
    const seen = this.#byAgent.get(agent) ?? [];
    if (seen.some(({ receipt }) => receipt === hook.receipt)) return false;
    // Claude Code waits for both handlers of most events, so only a tool's events can come between them.
    const first = seen.findLast((other) => (hook.isUnique ? other.content === hook.content : !other.isUnique));
    const apart = Math.abs(hook.at - (first?.at ?? 0));
    if (
      first?.content === hook.content &&
      first.sender !== hook.sender &&
      apart < (hook.isUnique ? UNIQUE_APART_MS : APART_MS)
    )
      return true;
    if (this.#byAgent.size >= AGENTS_KEPT) this.#byAgent.clear();
    this.#byAgent.set(agent, bounded([...seen, hook], KEPT_PER_AGENT));
    return false;
  }
}
