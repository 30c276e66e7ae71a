import { fillHistory } from './support/history.ts';
import { median, ms, peakRssMb, perSecond, timed } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { newHome, type Server, startHeadspace } from './support/servers.ts';
import { load, sessionRate } from './support/traffic.ts';
import { word } from './support/words.ts';

const PAGES = {
  'The Agents page': '/',
  'The Logging page': '/logging',
  'An agent’s page': '/agents/1',
  'The Insights page': '/insights',
  'Search for a common word': `/logging?q=${word(0)}`,
  // Rare, yet on a full page of events in both databases, so that the two pages take the same drawing.
  'Search for a rare word': `/logging?q=${word(1000)}`,
  'Search for a word that never occurs': '/logging?q=xyzzy',
  'Search for a common word, in one project and type': `/logging?q=${word(0)}&project=project-1&type=Stop`,
};

export async function* growth(scope: Scope): AsyncGenerator<Figure> {
  async function serverWith(events: number): Promise<Server> {
    const home = newHome(scope);
    await fillHistory(home, events, [events / 40_000, 0]);
    return await startHeadspace(scope, home);
  }
  const large = await serverWith(1_000_000);
  const small = await serverWith(100_000);

  /** Takes turns between the two, so that a noisy moment falls on both. */
  async function medians(rounds: number, measure: (server: Server) => Promise<number>): Promise<[number, number]> {
    const [ofLarge, ofSmall]: [number[], number[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      ofLarge.push(await measure(large));
      ofSmall.push(await measure(small));
    }
    return [median(ofLarge), median(ofSmall)];
  }

  for (const [name, path] of Object.entries(PAGES)) {
    const [time, baseline] = await medians(31, ({ url }) => timed(() => load(url + path)));
    yield {
      name: `${name}, 1,000,000 events`,
      measured: `${ms(time)}, ${(time / baseline).toFixed(2)} ×`,
      baseline: `100,000: ${ms(baseline)}`,
      target: '≤ 50 ms, ≤ 1.5 ×',
      met: time <= 50 && time <= 1.5 * baseline,
    };
  }
  const [rate, baseline] = await medians(3, ({ url }) => sessionRate(url, 3));
  yield {
    name: 'Committed events, 1,000,000 events',
    measured: `${perSecond(rate)}, ${(baseline / rate).toFixed(2)} × the time`,
    baseline: `100,000: ${perSecond(baseline)}`,
    target: '≤ 1.5 ×',
    met: baseline <= 1.5 * rate,
  };
  yield {
    name: 'Peak memory through all of that',
    measured: `${peakRssMb(large.pid).toFixed(0)} MB`,
    baseline: `100,000: ${peakRssMb(small.pid).toFixed(0)} MB`,
    target: '≤ 200 MB',
    met: peakRssMb(large.pid) <= 200,
  };
}
