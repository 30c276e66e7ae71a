import { type Static, Type } from 'typebox';
import type { Core } from '../core.ts';
import { AnyObject } from '../present/schemas.ts';
import { Signal } from '../signal.ts';
import { type HybridMode, hybridMode } from '../state/hybrid-mode.ts';
import { isoTime, shortDuration } from '../text.ts';
import type { Change } from '../tracker/report.ts';
import { hooksInstalled } from './installed.ts';

const text = Type.Union([Type.String(), Type.Null()]);

export const HookStatusSchema = Type.Object({
  enabled: Type.Boolean(),
  installed: Type.Boolean(),
  mode: Type.Enum(['hooks_active', 'polling_fallback']),
  polling_interval: Type.Number(),
  last_event_at: text,
  last_event_ago: text,
  last_event_type: text,
  last_event_times: Type.Record(Type.String(), Type.String()),
  events_received: Type.Integer(),
  events_discarded: Type.Integer(),
  problems: Type.Array(Type.String()),
  config: AnyObject,
});

interface Tally {
  count: number;
  /** By snake-case event name. */
  lastAt: Record<string, number>;
  last?: { name: string; at: number };
}

const TALLY = 'hook_tally';

/** How hooks have been arriving, and the polling mode that follows from it. */
export class HookStatus {
  /** Fires when a hook ends the fallback. Silence ends `hooks_active` at the mode's `until`. */
  readonly activated = new Signal();
  readonly #core: Core;
  #lastFreshAt: number | null = null;
  #discarded = 0;

  constructor(core: Core) {
    this.#core = core;
    core.tracker.addEffect((changes) => this.#count(changes));
    core.tracker.subscribe((change) => {
      if (change.delivery !== 'live' || !hookIn(change)) return;
      const wasFallback = this.mode().mode === 'polling_fallback';
      this.#lastFreshAt = core.clock.now();
      if (wasFallback) this.activated.emit();
    });
  }

  mode(): HybridMode {
    return hybridMode(this.#lastFreshAt, this.#core.clock.now(), this.#core.config.hooks);
  }

  countDiscarded(): void {
    this.#discarded++;
  }

  report(): Static<typeof HookStatusSchema> {
    const { config, paths, clock, problems } = this.#core;
    const { count, lastAt, last } = this.#tally();
    const { mode, interval } = this.mode();
    return {
      enabled: config.hooks.enabled,
      installed: hooksInstalled(paths),
      mode,
      polling_interval: interval,
      last_event_at: last ? isoTime(last.at) : null,
      last_event_ago: last ? `${shortDuration(clock.now() - last.at)} ago` : null,
      last_event_type: last?.name ?? null,
      last_event_times: Object.fromEntries(Object.entries(lastAt).map(([name, at]) => [name, isoTime(at)])),
      events_received: count,
      events_discarded: this.#discarded,
      problems: problems.all().map(({ message }) => message),
      config: config.hooks,
    };
  }

  #tally(): Tally {
    return this.#core.store.meta.get(TALLY) ?? { count: 0, lastAt: {} };
  }

  #count(changes: Change[]): void {
    const hooks = changes.flatMap((change) => hookIn(change) ?? []);
    if (hooks.length === 0) return;
    const tally = this.#tally();
    for (const { type, at } of hooks) {
      const name = type.replace(/\B[A-Z]/g, '_$&').toLowerCase();
      tally.count++;
      tally.lastAt[name] = Math.max(tally.lastAt[name] ?? 0, at);
      if (at >= (tally.last?.at ?? 0)) tally.last = { name, at };
    }
    this.#core.store.meta.set(TALLY, tally);
  }
}

function hookIn({ report }: Change): { type: string; at: number } | undefined {
  return report?.observation.source === 'hook' && report.draft
    ? { type: report.draft.type, at: report.observation.at }
    : undefined;
}
