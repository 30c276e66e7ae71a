import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { processes } from '../src/lib/processes.ts';
import { median, ms, percentOfCore, rssMb } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { type Home, newHome, type Server, startBare, startHeadspace } from './support/servers.ts';
import { post } from './support/traffic.ts';
import { writeTranscripts } from './support/transcripts.ts';

const SETTLE_MS = 30_000;

export async function* idle(scope: Scope): AsyncGenerator<Figure> {
  const home = newHome(scope);
  const live = writeTranscripts(home.paths.projects, { sessions: 30, bytesEach: 500_000, daysAgo: 1 }).sessionIds;
  writeTranscripts(home.paths.projects, { sessions: 5000, bytesEach: 5000 });
  for (const sessionId of live) await runSession(scope, home, sessionId);
  const [readyMs, bareMs] = [
    await medianStart(() => startHeadspace(scope, home)),
    await medianStart(() => startBare(scope)),
  ];
  const [server, bare] = [await startHeadspace(scope, home), await startBare(scope)];
  const { agents } = (await (await fetch(`${server.url}/api/agents`)).json()) as { agents: unknown[] };
  if (agents.length !== live.length) throw new Error(`The server shows ${agents.length} agents`);
  yield {
    name: 'Ready, with 30 live sessions and 5,000 old transcripts',
    measured: `${ms(readyMs)}, ${(readyMs / bareMs).toFixed(1)} ×`,
    baseline: `bare Fastify ${ms(bareMs)}`,
    target: '≤ 3 ×',
    met: readyMs <= 3 * bareMs,
  };
  const [fresh, empty] = [
    await medianStart(() => startHeadspace(scope, newHome(scope))),
    await startHeadspace(scope, newHome(scope)),
  ];
  yield {
    name: 'Ready, with a new home',
    measured: `${ms(fresh)}, ${(fresh / bareMs).toFixed(1)} ×`,
    baseline: `bare Fastify ${ms(bareMs)}`,
    target: '≤ 3 ×',
    met: fresh <= 3 * bareMs,
  };

  await sleep(SETTLE_MS);
  for (const [name, { pid }] of [
    ['with a new home', empty],
    ['with those sessions', server],
  ] as const) {
    const [ours, bares] = [rssMb(pid), rssMb(bare.pid)];
    yield {
      name: `Idle memory, ${name}`,
      measured: `${ours.toFixed(0)} MB, ${(ours / bares).toFixed(2)} ×`,
      baseline: `bare Fastify ${bares.toFixed(0)} MB`,
      target: '≤ 1.35 ×',
      met: ours <= 1.35 * bares,
    };
  }
  for (const mode of ['polling fallback', 'hooks active']) {
    const [ours, bares] = await Promise.all([percentOfCore(server.pid), percentOfCore(bare.pid)]);
    yield {
      name: `Idle with them, ${mode}`,
      measured: `${ours.toFixed(2)}% of a core`,
      baseline: `bare Fastify ${bares.toFixed(2)}%`,
      target: '≤ 0.5%',
      met: ours <= 0.5,
    };
    await post(server.url, { hook_event_name: 'Notification', session_id: live[0] });
  }
}

/** The first start after an install also compiles the source, and the first on a home reads its transcripts. */
async function medianStart(start: () => Promise<Server>): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < 7; round++) {
    const server = await start();
    times.push(server.readyMs);
    await server.stop();
  }
  return median(times);
}

async function runSession(scope: Scope, { paths }: Home, sessionId: string): Promise<void> {
  const child = spawn('cat');
  scope.defer(() => child.kill());
  const pid = child.pid ?? 0;
  const procStart = (await processes.read([pid])).get(pid)?.start;
  const entry = {
    pid,
    procStart,
    sessionId,
    cwd: '/work',
    startedAt: Date.now(),
    status: 'idle',
    statusUpdatedAt: Date.now(),
  };
  writeFileSync(join(paths.registry, `${pid}.json`), JSON.stringify(entry));
}
