import type { Services } from '../../adapters/adapters.ts';
import { textOf } from '../../lib/json.ts';
import { isoTime } from '../../lib/text.ts';
import type { LoggedEvent } from '../../state/event.ts';
import { type Session, sessionKey } from '../../state/session.ts';
import { briefOf } from './brief.ts';
import { recall } from './recall.ts';
import type { Results } from './results.ts';
import type { BriefJson, Memory, SnapshotJson, Template } from './schemas.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'store' | 'tracker' | 'present' | 'adapters'>;

type Trigger = SnapshotJson['trigger'];
/** The data of a Snapshot event. */
type Stored = Omit<SnapshotJson, 'id' | 'at'>;

const OCCASIONS: Record<Trigger, string> = {
  pre_compact: 'Before compaction',
  red_zone: 'In the red zone',
  request: 'On request',
};

/** Snapshots and briefs. Both are events in the log, and so are pruned and relayed with it. */
export class Snapshots {
  readonly #deps: Deps;
  readonly #results: Results;
  readonly #inRedZone = new Set<string>();

  constructor(deps: Deps, results: Results) {
    this.#deps = deps;
    this.#results = results;
  }

  /** Newest first. */
  of(session: Session, limit: number): SnapshotJson[] {
    return this.#deps.store.contextEvents.latest(session, 'Snapshot', limit).map(snapshotJson);
  }

  async take(session: Session, trigger: Trigger): Promise<SnapshotJson> {
    const { tracker } = this.#deps;
    const memory = await this.#recall(session);
    const data: Stored = { trigger, ...memory, text: this.#briefOf(session, memory) ?? '' };
    return snapshotJson(await tracker.record({ type: 'Snapshot', summary: OCCASIONS[trigger], data }, session));
  }

  async takeUnlessRecent(session: Session): Promise<void> {
    const { store, clock, config } = this.#deps;
    const key = sessionKey(session);
    if (this.#inRedZone.has(key)) return;
    const [last] = store.contextEvents.latest(session, 'Snapshot');
    if (last && clock.now() - last.at < config.context.snapshot_interval * 1000) return;
    this.#inRedZone.add(key);
    await this.take(session, 'red_zone').finally(() => this.#inRedZone.delete(key));
  }

  /** Made from the log as it is now, so it needs no earlier snapshot and misses nothing since one. */
  async giveBrief(session: Session): Promise<string | undefined> {
    const memory = await this.#recall(session);
    const { template, first_prompt } = memory;
    const brief = this.#briefOf(session, memory);
    if (brief === undefined) return undefined;
    const summary = `${brief.length} characters, as ${template}`;
    await this.#deps.tracker.record({ type: 'Brief', summary, data: { brief, template, first_prompt } }, session);
    return brief;
  }

  /** The last one that was given, or until then the one that the latest snapshot would make. */
  brief(session: Session): BriefJson {
    const [given] = this.#deps.store.contextEvents.latest(session, 'Brief');
    if (given)
      return {
        brief: String(given.data.brief),
        given_at: isoTime(given.at),
        template: given.data.template as Template,
      };
    const [snapshot] = this.#deps.config.context.brief ? this.of(session, 1) : [];
    return { brief: snapshot?.text || null, given_at: null, template: snapshot?.text ? snapshot.template : null };
  }

  #briefOf(session: Session, memory: Memory): string | undefined {
    return briefOf(memory, this.#deps.config.context.brief_budget, this.#deps.adapters.of(session).label);
  }

  async #recall(session: Session): Promise<Memory> {
    const { store, tracker, present } = this.#deps;
    const firstPrompt = (['Brief', 'Snapshot'] as const)
      .map((type) => textOf(store.contextEvents.latest(session, type)[0]?.data.first_prompt))
      .find(Boolean);
    const current = tracker.session(session.machineId, session.id) ?? session;
    return recall(store, present.view(current), this.#results.of(session, { trustedOnly: true }), firstPrompt);
  }
}

const snapshotJson = ({ id, at, data }: LoggedEvent): SnapshotJson => ({ id, at: isoTime(at), ...(data as Stored) });
