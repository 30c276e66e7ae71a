import { Alarm } from '../alarm.ts';
import type { Cancel } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import type { JsonObject } from '../json.ts';
import type {
  BriefJson,
  ResultJson,
  SnapshotJson,
  SuggestionJson,
  ToolStatisticsJson,
} from '../present/context-schemas.ts';
import { type Session, sessionKey } from '../state/session.ts';
import type { ReceivedHook } from '../tracker/received-hook.ts';
import type { Change } from '../tracker/report.ts';
import { Collisions } from './collisions.ts';
import { Guardian } from './guardian.ts';
import { Results } from './results.ts';
import { Snapshots } from './snapshots.ts';
import { countTools, statisticsJson } from './tool-statistics.ts';

export interface Context extends Service {
  /** What the waiting hook script is to print, if anything. */
  answer(hook: ReceivedHook): Promise<JsonObject | undefined>;
  brief(session: Session): BriefJson;
  /** Newest first. */
  snapshots(session: Session, limit: number): SnapshotJson[];
  takeSnapshot(session: Session): Promise<SnapshotJson>;
  /** Oldest first. */
  results(session: Session): ResultJson[];
  /** Most called first. */
  tools(): ToolStatisticsJson[];
  suggest(keywords: string[]): SuggestionJson[];
}

/** Reads a session's transcript to its end. */
type CatchUp = (session: Session) => Promise<void>;

// A transcript's lines land within this of their hook.
const TRANSCRIPT_LAG_MS = 300;
const TOOLS_LISTED = 500;
const SUGGESTIONS_LISTED = 20;
const MOST_KEYWORDS = 10;

// On other hooks Claude Code drops a message unseen, except on PreCompact and PostCompact, where it reaches the model.
const showsMessage = (name: string, { source }: JsonObject): boolean =>
  name === 'UserPromptSubmit' || name === 'Stop' || (name === 'SessionStart' && source === 'resume');

export function createContext(core: Core, catchUp: CatchUp): Context {
  const { tracker, store, machines, config, clock, log, unattended } = core;
  const guardian = new Guardian(core);
  const results = new Results(core);
  const snapshots = new Snapshots(core, results);
  const collisions = new Collisions(core);
  let subscriptions: Cancel[] = [];

  // The gauge follows each tool event even where the transcript cannot be watched.
  const toRead = new Map<string, Session>();
  const reading = new Alarm(clock, () => {
    for (const session of toRead.values()) unattended(catchUp(session));
    toRead.clear();
  });

  function derive(changes: Change[]): void {
    for (const change of changes) {
      countTools(store.tools, change);
      results.take(change);
    }
  }

  function hear(change: Change): void {
    const { session, previous, delivery, trusted, report } = change;
    if (!session || !report || delivery === 'import') return;
    collisions.hear(change);
    guardian.hear(change);
    if (delivery !== 'live') return;
    const hook = report.observation.source === 'hook' ? report.draft : undefined;
    const isToolEvent = hook?.data.tool_name !== undefined;
    if (isToolEvent && session.machineId === machines.localId) {
      toRead.set(sessionKey(session), session);
      reading.setBy(clock.now() + TRANSCRIPT_LAG_MS);
    }
    if (!trusted) return;
    if (hook?.type === 'PreCompact' && !hook.data.agent_id) unattended(snapshots.take(session, 'pre_compact'));
    const moved =
      isToolEvent ||
      session.context.tokens !== previous?.context.tokens ||
      session.context.window !== previous.context.window;
    if (moved && config.context.guardian && guardian.gaugeOf(session)?.zone === 'red')
      unattended(snapshots.takeUnlessRecent(session));
  }

  async function answer({ name, payload, session, trusted, delivery }: ReceivedHook): Promise<JsonObject | undefined> {
    if (!session || !trusted || delivery !== 'live' || payload.agent_id) return undefined;
    if (name === 'SessionStart' && payload.source === 'compact' && config.context.brief) {
      await catchUp(session);
      const additionalContext = await snapshots.giveBrief(session);
      return additionalContext ? { hookSpecificOutput: { hookEventName: name, additionalContext } } : undefined;
    }
    if (!showsMessage(name, payload) || !config.context.guardian || session.context.window === null) return undefined;
    await catchUp(session);
    const systemMessage = await guardian.warning(session);
    return systemMessage ? { systemMessage } : undefined;
  }

  return {
    // The event is committed, so the script must hear that it was, whatever happens to the answer.
    answer: (hook) => answer(hook).catch((err) => void log.error({ err, event: hook.name }, 'A hook got no answer')),
    brief: (session) => snapshots.brief(session),
    snapshots: (session, limit) => snapshots.of(session, limit),
    takeSnapshot: (session) => catchUp(session).then(() => snapshots.take(session, 'request')),
    results: (session) => results.of(session),
    tools: () => store.tools.totals(TOOLS_LISTED).map(statisticsJson),
    suggest(keywords) {
      const words = new Set(keywords.flatMap((keyword) => keyword.toLowerCase().trim() || []));
      return store.tools.suggest([...words].slice(0, MOST_KEYWORDS), SUGGESTIONS_LISTED);
    },
    start() {
      subscriptions = [tracker.addEffect(derive), tracker.subscribe(hear)];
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
