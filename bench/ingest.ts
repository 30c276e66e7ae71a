import { median, perSecond } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { newHome, startBare, startHeadspace } from './support/servers.ts';
import { replayRate, sessionRate } from './support/traffic.ts';

const CLIENTS = { 'from node:http': sessionRate, 'replayed by wrk': replayRate };

export async function* ingest(scope: Scope): AsyncGenerator<Figure> {
  for (const [client, rateOf] of Object.entries(CLIENTS)) {
    const [server, bare] = [await startHeadspace(scope, newHome(scope)), await startBare(scope)];
    const [ours, bares]: [number[], number[]] = [[], []];
    for (let round = 0; round < 3; round++) {
      ours.push(await rateOf(server.url, 5));
      bares.push(await rateOf(bare.url, 5));
    }
    const percent = (100 * median(ours)) / median(bares);
    yield {
      name: `Committed events, 50 sessions, 1 KB each, ${client}`,
      measured: `${perSecond(median(ours))}, ${percent.toFixed(0)}%`,
      baseline: `bare Fastify ${perSecond(median(bares))}`,
      target: '≥ 35%',
      met: percent >= 35,
    };
    await scope.close();
  }
}
