import { createReadStream, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { ms, peakRssMb, timed } from './support/measure.ts';
import { type Figure, Scope } from './support/scope.ts';
import { headspace, newHome, startHeadspace } from './support/servers.ts';
import { writeTranscripts } from './support/transcripts.ts';

interface Run {
  mbPerSecond: number;
  parsedMbPerSecond: number;
  peakMb: number;
}

export async function* importing(scope: Scope): AsyncGenerator<Figure> {
  yield await totals(scope);
  const small = await importOf(50, 2e6);
  const large = await importOf(500, 2e6);
  const single = await importOf(1, 1e9);
  for (const [name, run] of [
    ['1 GB in 500 sessions', large],
    ['1 GB in one file', single],
  ] as const) {
    yield {
      name: `Import, ${name}`,
      measured: `${run.mbPerSecond.toFixed(0)} MB/s, ${((100 * run.mbPerSecond) / run.parsedMbPerSecond).toFixed(0)}%`,
      baseline: `only parsing ${run.parsedMbPerSecond.toFixed(0)} MB/s`,
      target: '≥ 30%',
      met: run.mbPerSecond >= 0.3 * run.parsedMbPerSecond,
    };
    yield {
      name: 'Its peak memory',
      measured: `${run.peakMb.toFixed(0)} MB`,
      baseline: `for 100 MB: ${small.peakMb.toFixed(0)} MB`,
      target: 'flat (≤ 1.2 ×)',
      met: run.peakMb <= 1.2 * small.peakMb,
    };
  }
}

async function totals(scope: Scope): Promise<Figure> {
  const home = newHome(scope);
  writeTranscripts(home.paths.projects, { sessions: 150, bytesEach: 2e6 });
  const parsingMs = await timed(() => parseAll(home.paths.projects));
  const server = await startHeadspace(scope, home);
  const totalsMs = await timed(async () => {
    const headers = { authorization: `Bearer ${readFileSync(home.paths.token)}` };
    const { body } = await fetch(`${server.url}/api/import`, { method: 'POST', headers });
    for await (const chunk of body ?? []) if (Buffer.from(chunk).includes('"hasTotals":true')) break;
  });
  await server.stop();
  const name = 'Until Insights has the totals of 300 MB';
  return {
    name,
    measured: ms(totalsMs),
    baseline: `only parsing ${ms(parsingMs)}`,
    target: '≤ 3 s',
    met: totalsMs <= 3000,
  };
}

async function importOf(sessions: number, bytesEach: number): Promise<Run> {
  const scope = new Scope();
  try {
    const home = newHome(scope);
    const megabytes = writeTranscripts(home.paths.projects, { sessions, bytesEach }).bytes / 1e6;
    const parsingMs = await timed(() => parseAll(home.paths.projects));
    const command = headspace(home, 'import');
    let peakMb = 0;
    const sampler = setInterval(() => {
      peakMb = Math.max(peakMb, peakRssMb(command.pid ?? 0));
    }, 50);
    scope.defer(() => clearInterval(sampler));
    const importMs = await timed(() => command);
    return { mbPerSecond: (megabytes * 1000) / importMs, parsedMbPerSecond: (megabytes * 1000) / parsingMs, peakMb };
  } finally {
    await scope.close();
  }
}

async function parseAll(projects: string): Promise<void> {
  for (const name of readdirSync(projects, { recursive: true, encoding: 'utf8' })) {
    if (!name.endsWith('.jsonl')) continue;
    for await (const line of createInterface({ input: createReadStream(join(projects, name)) })) JSON.parse(line);
  }
}
