import type { Core } from '../core.ts';
import type { Entry } from '../events/entry.ts';
import { textOf } from '../json.ts';
import type { BriefJson, Memory, SnapshotJson, Template } from '../present/context-schemas.ts';
import { type Session, sessionKey } from '../state/session.ts';
import { isoTime } from '../text.ts';
import { briefOf } from './brief.ts';
import { History } from './history.ts';
import { recall } from './recall.ts';
import type { Results } from './results.ts';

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
  readonly #core: Core;
  readonly #results: Results;
  readonly #inRedZone = new Set<string>();

  constructor(core: Core, results: Results) {
    this.#core = core;
    this.#results = results;
  }

  /** Newest first. */
  of(session: Session, limit: number): SnapshotJson[] {
    return this.#core.store.contextEvents.latest(session, 'Snapshot', limit).map(snapshotJson);
  }

  async take(session: Session, trigger: Trigger): Promise<SnapshotJson> {
    const { tracker, config } = this.#core;
    const memory = await this.#recall(session);
    const data: Stored = { trigger, ...memory, text: briefOf(memory, config.context.brief_budget) ?? '' };
    return snapshotJson(await tracker.record({ type: 'Snapshot', summary: OCCASIONS[trigger], data }, session));
  }

  async takeUnlessRecent(session: Session): Promise<void> {
    const { store, clock, config } = this.#core;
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
    const brief = briefOf(memory, this.#core.config.context.brief_budget);
    if (brief === undefined) return undefined;
    const summary = `${brief.length} characters, as ${template}`;
    await this.#core.tracker.record({ type: 'Brief', summary, data: { brief, template, first_prompt } }, session);
    return brief;
  }

  /** The last one that was given, or until then the one that the latest snapshot would make. */
  brief(session: Session): BriefJson {
    const [given] = this.#core.store.contextEvents.latest(session, 'Brief');
    if (given)
      return {
        brief: String(given.data.brief),
        given_at: isoTime(given.at),
        template: given.data.template as Template,
      };
    const [snapshot] = this.#core.config.context.brief ? this.of(session, 1) : [];
    return { brief: snapshot?.text || null, given_at: null, template: snapshot?.text ? snapshot.template : null };
  }

  async #recall(session: Session): Promise<Memory> {
    const { store, tracker } = this.#core;
    const history = await History.of(store, session);
    const firstPrompt = (['Brief', 'Snapshot'] as const)
      .map((type) => textOf(store.contextEvents.latest(session, type)[0]?.data.first_prompt))
      .find(Boolean);
    const current = tracker.session(session.machineId, session.id) ?? session;
    return recall(current, history, this.#results.of(session, { trustedOnly: true }), firstPrompt);
  }
}

const snapshotJson = ({ id, at, data }: Entry): SnapshotJson => ({ id, at: isoTime(at), ...(data as Stored) });
