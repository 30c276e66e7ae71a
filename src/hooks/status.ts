import { type Static, Type } from 'typebox';
import type { Services } from '../adapters/adapters.ts';
import { shortDuration } from '../lib/durations.js';
import { AnyObject, NullableText } from '../lib/schema.ts';
import { Signal } from '../lib/signal.ts';
import { isoTime } from '../lib/text.ts';
import { type HybridMode, hybridMode } from '../state/hybrid-mode.ts';
import type { Change } from '../tracker/change.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'store' | 'tracker' | 'problems' | 'adapters'>;

export const HookStatusSchema = Type.Object({
  enabled: Type.Boolean(),
  installed: Type.Boolean(),
  mode: Type.Enum(['hooks_active', 'polling_fallback']),
  polling_interval: Type.Number(),
  last_event_at: NullableText,
  last_event_ago: NullableText,
  last_event_type: NullableText,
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
  readonly #deps: Deps;
  #lastFreshAt: number | null = null;
  #discarded = 0;

  constructor(deps: Deps) {
    this.#deps = deps;
    deps.tracker.addEffect((changes) => this.#count(changes));
    deps.tracker.subscribe((change) => {
      if (change.delivery !== 'live' || !hookIn(change)) return;
      const wasFallback = this.mode().mode === 'polling_fallback';
      this.#lastFreshAt = deps.clock.now();
      if (wasFallback) this.activated.emit();
    });
  }

  mode(): HybridMode {
    return hybridMode(this.#lastFreshAt, this.#deps.clock.now(), this.#deps.config.hooks);
  }

  countDiscarded(): void {
    this.#discarded++;
  }

  report(): Static<typeof HookStatusSchema> {
    const { config, adapters, clock, problems } = this.#deps;
    const { count, lastAt, last } = this.#tally();
    const { mode, interval } = this.mode();
    return {
      enabled: config.hooks.enabled,
      installed: adapters.all.some(({ hooks }) => hooks?.setup?.isInstalled()),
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
    return this.#deps.store.meta.get(TALLY) ?? { count: 0, lastAt: {} };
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
    this.#deps.store.meta.set(TALLY, tally);
  }
}

function hookIn({ event }: Change): { type: string; at: number } | undefined {
  return event?.source === 'hook' && event.line ? { type: event.line.type, at: event.at } : undefined;
}
