import { startApp } from '../../src/app.ts';
import { setupFrom } from '../../src/cli/setup.ts';
import { DAY_MS, systemClock } from '../../src/lib/clock.ts';
import type { Home } from './servers.ts';
import { eventsOfFleet } from './traffic.ts';

const FLEET = 30;
// A session lasts 2,000 events, and the next one in its directory takes over its card.
const EVENTS_PER_FLEET = 2000 * FLEET;
const BATCH = 300;

/** Stores so many hook events through the real pipeline, spread evenly over a span of days. The last sessions stay live. */
export async function fillHistory(
  { env }: Home,
  count: number,
  [fromDaysAgo, toDaysAgo]: [number, number],
): Promise<void> {
  const setup = setupFrom({ ...env, HEADSPACE_HISTORY_MAX_AGE_DAYS: '1000', HEADSPACE_SERVER_LOG_LEVEL: 'error' });
  let now = Date.now() - fromDaysAgo * DAY_MS;
  const step = ((fromDaysAgo - toDaysAgo) * DAY_MS) / count;
  const clock = { ...systemClock, now: () => now };
  const { parts, stop } = await startApp({ ...setup, clock });
  const send = (payload: object): Promise<unknown> => {
    now += step;
    return parts.receive({ name: undefined, payload, machineId: parts.machines.localId, trusted: true });
  };
  let events = eventsOfFleet(FLEET);
  for (let sent = 0; sent < count; sent += BATCH) {
    if (sent > 0 && (count - sent) % EVENTS_PER_FLEET < BATCH && count - sent > BATCH) {
      await Promise.all(parts.tracker.cards().map(({ id }) => send({ hook_event_name: 'SessionEnd', session_id: id })));
      events = eventsOfFleet(FLEET);
    }
    await Promise.all(Array.from({ length: BATCH }, () => send(events.next().value)));
  }
  await stop();
}
