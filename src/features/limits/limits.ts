// An account's usage limits, from whichever of its sessions heard of them last.

import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { isoTime } from '../../lib/text.ts';
import { limitName } from '../../state/limits.ts';
import { isRelayed, type Session } from '../../state/session.ts';
import type { LimitReading } from '../../state/view-schema.ts';
import { isOwn } from '../../state/working-state.ts';
import type { Change } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'present' | 'runInBackground'>;

export interface Limit extends LimitReading {
  cli: string;
  /** Nothing names an account, but each of a CLI's folders on each machine has one. */
  account: string;
}

export interface Limits extends Service {
  /** Those whose window still runs, each account's once. */
  current(): Limit[];
}

const KEY = 'usage_limits';
// For a limit that tells no reset.
const KEPT_MS = 7 * 86_400_000;
const MOST_LIMITS = 1000;

const readingsOf = (session: Session | null): LimitReading[] | undefined =>
  session && isRelayed(session)
    ? session.view.display.limits
    : session && isOwn(session)
      ? session.notes.limits
      : undefined;

export function createLimits({ clock, store, tracker, present, runInBackground }: Deps): Limits {
  let known = store.meta.get<Limit[]>(KEY) ?? [];
  let unsubscribe: Cancel | undefined;
  const running = (): Limit[] => known.filter(({ resetsAt, readAt }) => (resetsAt ?? readAt + KEPT_MS) > clock.now());

  function take(session: Session, reading: LimitReading): void {
    const account = `${session.machineId}:${present.view(session).display.resume?.cli_folder ?? ''}`;
    const limit = { ...reading, cli: session.cli, account };
    const isSame = (other: Limit): boolean =>
      other.cli === limit.cli && other.kind === limit.kind && other.account === account;
    if (known.some((other) => isSame(other) && other.readAt >= limit.readAt)) return;
    const before = running().find(isSame)?.percent ?? 0;
    known = [...running().filter((other) => !isSame(other)), limit].slice(-MOST_LIMITS);
    runInBackground(tracker.commit(() => store.meta.set(KEY, known)));
    // A relay logs its own, and a rule fires on the line that passes its threshold.
    if (!isOwn(session) || Math.floor(limit.percent) <= Math.floor(before) || !running().includes(limit)) return;
    const { kind, percent, resetsAt } = limit;
    const data = { kind, percent_used: percent, percent_before: before, resets_at: resetsAt && isoTime(resetsAt) };
    const summary = `${Math.floor(percent)}% of the ${limitName(kind)} limit is used`;
    runInBackground(tracker.record({ type: 'UsageLimit', summary, data }, session));
  }

  function follow({ session, previous }: Change): void {
    const readings = readingsOf(session);
    if (session && readings && readings !== readingsOf(previous))
      for (const reading of readings) take(session, reading);
  }

  return {
    start() {
      unsubscribe = tracker.subscribe(follow);
    },
    stop: () => unsubscribe?.(),
    current() {
      // One account on two machines has the same window on both.
      const byWindow = running()
        .toSorted((a, b) => a.readAt - b.readAt)
        .map((limit): [string, Limit] => [`${limit.cli} ${limit.kind} ${limit.resetsAt}`, limit]);
      return [...new Map(byWindow)].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, limit]) => limit);
    },
  };
}
