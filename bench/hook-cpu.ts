import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { median, ms } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { type Home, installHooks, newHome, startBare, startHeadspace } from './support/servers.ts';
import { eventsOf } from './support/traffic.ts';

const [ROUNDS, RUNS] = [5, 200];
// Claude Code gives each hook to `sh -c`. `times` prints the CPU time of all that the loop has waited for.
const LOOP = 'for ((run = 0; run < $1; run++)); do sh -c "$2" <"$3.$run" >/dev/null || exit; done; times';

export async function* hookCpu(scope: Scope): AsyncGenerator<Figure> {
  const home = newHome(scope);
  const commandFor = await installHooks(home);
  const [server, bare] = [await startHeadspace(scope, home), await startBare(scope)];
  const curl = `curl -s -H 'Content-Type: application/json' --data-binary @- ${bare.url}/hooks`;
  const events = eventsOf('session');
  const [lifecycle, tool] = [events.next().value, events.next().value];

  for (const [kind, payload, most] of [
    ['tool', tool, 0.35],
    ['lifecycle', lifecycle, 1.5],
  ] as const) {
    const input = join(home.root, 'payload.json');

    const [ours, curls]: [number[], number[]] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      // A payload that is repeated at once would be taken for a handler that is installed twice.
      for (let run = 0; run < RUNS; run++)
        writeFileSync(`${input}.${run}`, JSON.stringify({ ...payload, nonce: `${round}-${run}` }));
      ours.push(await cpuOf(home, commandFor(payload.hook_event_name), input));
      curls.push(await cpuOf(home, curl, input));
    }
    const ratio = median(ours) / median(curls);
    yield {
      name: `CPU of the hook command, 1 KB ${kind} event`,
      measured: `${ms(median(ours))}, ${ratio.toFixed(2)} ×`,
      baseline: `curl POST ${ms(median(curls))}`,
      target: `≤ ${most} ×`,
      met: ratio <= most,
    };
  }
  const status = (await (await fetch(`${server.url}/hook/status`)).json()) as { events_received: number };
  if (status.events_received !== 2 * ROUNDS * RUNS) throw new Error(`Only ${status.events_received} events arrived`);
}

async function cpuOf({ env }: Home, command: string, input: string): Promise<number> {
  const { stdout } = await execa('bash', ['-c', LOOP, 'loop', String(RUNS), command, input], { env, extendEnv: false });
  const ofChildren = [...stdout.matchAll(/(\d+)m([\d.]+)s/g)].slice(2);
  return (
    ofChildren.reduce((sum, [, minutes, seconds]) => sum + Number(minutes) * 60_000 + Number(seconds) * 1000, 0) / RUNS
  );
}
