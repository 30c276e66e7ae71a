import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { processes } from '../src/lib/processes.ts';
import { ms, percentOfCore } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { type Home, newHome, startBare, startHeadspace } from './support/servers.ts';
import { post } from './support/traffic.ts';
import { writeTranscripts } from './support/transcripts.ts';

const SETTLE_MS = 30_000;

export async function* idle(scope: Scope): AsyncGenerator<Figure> {
  const home = newHome(scope);
  const live = writeTranscripts(home.paths.projects, { sessions: 30, bytesEach: 500_000, daysAgo: 1 }).sessionIds;
  writeTranscripts(home.paths.projects, { sessions: 5000, bytesEach: 5000 });
  for (const sessionId of live) await runSession(scope, home, sessionId);
  // The first start after an install also compiles the source, which is then cached.
  await (await startHeadspace(scope, newHome(scope))).stop();
  const [server, bare] = [await startHeadspace(scope, home), await startBare(scope)];
  const { agents } = (await (await fetch(`${server.url}/api/agents`)).json()) as { agents: unknown[] };
  if (agents.length !== live.length) throw new Error(`The server shows ${agents.length} agents`);
  yield {
    name: 'Ready, with 30 live sessions and 5,000 old transcripts',
    measured: ms(server.readyMs),
    baseline: `bare Fastify ${ms(bare.readyMs)}`,
    target: '≤ 2 s',
    met: server.readyMs <= 2000,
  };

  await sleep(SETTLE_MS);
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
