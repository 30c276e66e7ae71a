import type { Services } from '../../adapters/adapters.ts';
import { Alarm } from '../../lib/alarm.ts';
import type { Cancel } from '../../lib/clock.ts';
import type { JsonObject } from '../../lib/json.ts';
import { type Fact, factIn } from '../../state/facts.ts';
import { type Session, sessionKey } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { Change, OwnChange } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';
import { Collisions } from './collisions.ts';
import { Guardian } from './guardian.ts';
import { Results } from './results.ts';
import type { BriefJson, ResultJson, SnapshotJson, SuggestionJson, ToolStatisticsJson } from './schemas.ts';
import { Snapshots } from './snapshots.ts';
import { suggestTools } from './suggestions.ts';
import { statisticsJson, toolUseIn } from './tool-statistics.ts';

type Deps = Pick<
  Services,
  'config' | 'clock' | 'log' | 'store' | 'tracker' | 'machines' | 'present' | 'runInBackground' | 'adapters'
>;

export interface Context extends Service {
  /** What the waiting hook script is to print, if anything. */
  answer(change: OwnChange): Promise<JsonObject | undefined>;
  brief(session: Session): BriefJson;
  /** Newest first. */
  snapshots(session: Session, limit: number): SnapshotJson[];
  takeSnapshot(session: Session): Promise<SnapshotJson>;
  /** Oldest first. */
  results(session: Session): ResultJson[];
  /** Most called first. */
  tools(): ToolStatisticsJson[];
  suggest(keywords: string[]): Promise<SuggestionJson[]>;
}

/** Reads a session's transcript to its end. */
type CatchUp = (session: Session) => Promise<void>;

// A transcript's lines land within this of their hook.
const TRANSCRIPT_LAG_MS = 300;
const TOOLS_LISTED = 500;
const TOOL_FACTS = new Set<Fact['kind']>(['call-started', 'call-ended', 'request-opened']);

export function createContext(deps: Deps, catchUp: CatchUp): Context {
  const { tracker, store, adapters, machines, config, clock, log, runInBackground } = deps;
  const guardian = new Guardian(deps);
  const results = new Results(deps);
  const snapshots = new Snapshots(deps, results);
  const collisions = new Collisions(deps);
  let subscriptions: Cancel[] = [];

  // The gauge follows each tool event even where the transcript cannot be watched.
  const toRead = new Map<string, SessionState>();
  const reading = new Alarm(clock, () => {
    for (const session of toRead.values()) runInBackground(catchUp(session));
    toRead.clear();
  });

  function derive(changes: Change[]): void {
    // An event that comes by two channels is logged once, and so counts once.
    store.tools.add(
      changes.flatMap(({ entries, event }) =>
        event?.counted ? [] : entries.flatMap((entry) => toolUseIn(entry) ?? []),
      ),
    );
    for (const change of changes) results.take(change);
  }

  function onChange(change: OwnChange): void {
    const { session, previous, delivery, trusted, event } = change;
    if (!session || delivery === 'import') return;
    collisions.onChange(change);
    guardian.onChange(change);
    if (delivery !== 'live') return;
    const isHook = event.source === 'hook';
    const isToolEvent = isHook && event.facts.some(({ kind }) => TOOL_FACTS.has(kind));
    if (isToolEvent && session.machineId === machines.localId) {
      toRead.set(sessionKey(session), session);
      reading.setBy(clock.now() + TRANSCRIPT_LAG_MS);
    }
    if (!trusted) return;
    if (isHook && factIn(event, 'compacting')) runInBackground(snapshots.take(session, 'pre_compact'));
    const moved =
      isToolEvent ||
      session.context.tokens !== previous?.context.tokens ||
      session.context.window !== previous.context.window;
    if (moved && config.context.guardian && guardian.gaugeOf(session)?.zone === 'red')
      runInBackground(snapshots.takeUnlessRecent(session));
  }

  async function answer({ event, session, trusted, delivery }: OwnChange): Promise<JsonObject | undefined> {
    const [carries, reply] = [event.reply, adapters.of(event).hooks?.reply];
    if (!session || !reply || !trusted || delivery !== 'live') return undefined;
    const briefs = carries === 'context' && config.context.brief;
    const warns = carries === 'message' && config.context.guardian && session.context.window !== null;
    if (!briefs && !warns) return undefined;
    await catchUp(session);
    const text = await (briefs ? snapshots.giveBrief(session) : guardian.warning(session));
    return text ? reply(carries, text) : undefined;
  }

  return {
    // The event is committed, so the script must hear that it was, whatever happens to the answer.
    answer: (change) =>
      answer(change).catch((err) => void log.error({ err, event: change.event.line?.type }, 'A hook got no answer')),
    brief: (session) => snapshots.brief(session),
    snapshots: (session, limit) => snapshots.of(session, limit),
    takeSnapshot: (session) => catchUp(session).then(() => snapshots.take(session, 'request')),
    results: (session) => results.of(session),
    tools: () => store.tools.totals(TOOLS_LISTED).map(statisticsJson),
    suggest: (keywords) => suggestTools(store, keywords),
    start() {
      subscriptions = [tracker.addEffect(derive), tracker.subscribeToStates(onChange)];
      results.start();
      collisions.start();
    },
    stop() {
      // What is still queued must be counted too.
      tracker.flush();
      for (const cancel of subscriptions) cancel();
      for (const part of [results, collisions, reading]) part.stop();
    },
  };
}
