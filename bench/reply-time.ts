import { setTimeout as sleep } from 'node:timers/promises';
import { DAY_MS } from '../src/lib/clock.ts';
import { fillHistory } from './support/history.ts';
import { ms, percentile } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { headspace, newHome, startBare, startHeadspace } from './support/servers.ts';
import { eventsOfFleet, load, steadyTraffic } from './support/traffic.ts';
import { writeTranscripts } from './support/transcripts.ts';
import { words } from './support/words.ts';

const PHASE_MS = 10_000;
// The server first prunes a minute after it starts.
const PRUNING_BEGINS_MS = 60_000;

export async function* replyTime(scope: Scope): AsyncGenerator<Figure> {
  const home = newHome(scope);
  await fillHistory(home, 100_000, [40, 35]);
  writeTranscripts(home.paths.projects, { sessions: 100, bytesEach: 2e6 });
  const events = eventsOfFleet(30);
  const bareUrl = (await startBare(scope)).url;
  const baseline = `bare Fastify ${ms(percentile(await steadyTraffic(bareUrl, events, sleep(PHASE_MS)), 95))}`;
  const { url } = await startHeadspace(scope, home);
  const pruningBegins = sleep(PRUNING_BEGINS_MS);

  async function figure(when: string, most: number, over: Promise<unknown>): Promise<Figure> {
    const times = await steadyTraffic(url, events, over);
    const p95 = percentile(times, 95);
    const measured = `p95 ${ms(p95)}, longest ${ms(Math.max(...times))}`;
    return {
      name: `Hook reply at 100 events/s, ${when}`,
      measured,
      baseline,
      target: `p95 ≤ ${most} ms`,
      met: p95 <= most,
    };
  }

  async function search(): Promise<void> {
    for (const end = Date.now() + PHASE_MS; Date.now() < end; ) await load(`${url}/logging?q=${words(8)}`);
  }

  async function pruned(): Promise<void> {
    const oldEvents = `${url}/api/events?limit=1&before=${(Date.now() - 30 * DAY_MS) * 1000}`;
    while (JSON.parse(await load(oldEvents)).events.length > 0) await sleep(100);
  }

  await steadyTraffic(url, events, sleep(PHASE_MS / 2));
  yield await figure('alone', 5, sleep(PHASE_MS));
  yield await figure('during searches', 50, search());
  await pruningBegins;
  yield await figure('while 100,000 events are pruned', 50, pruned());
  yield await figure('during an import', 50, headspace(home, 'import'));
}
