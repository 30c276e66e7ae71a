import type { Config } from '../config/schema.ts';

export interface HybridMode {
  mode: 'hooks_active' | 'polling_fallback';
  /** Seconds between full reconciliations. */
  interval: number;
  /** When silence would end `hooks_active`. */
  until: number | null;
}

/** `lastFreshHookAt` is the last hook that this server process received as it happened. */
export function hybridMode(lastFreshHookAt: number | null, now: number, settings: Config['hooks']): HybridMode {
  const until = lastFreshHookAt === null ? now : lastFreshHookAt + settings.fallback_timeout * 1000;
  return settings.enabled && now < until
    ? { mode: 'hooks_active', interval: settings.polling_interval_with_hooks, until }
    : { mode: 'polling_fallback', interval: settings.polling_interval_fallback, until: null };
}
