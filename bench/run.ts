// npm run bench [name ...]: measures each figure beside its baseline. Linux only, since it reads /proc.
import { cpus, totalmem } from 'node:os';
import { cardLatency } from './card-latency.ts';
import { changes } from './changes.ts';
import { fleet } from './fleet.ts';
import { growth } from './growth.ts';
import { history } from './history.ts';
import { hookCpu } from './hook-cpu.ts';
import { idle } from './idle.ts';
import { importing } from './import.ts';
import { ingest } from './ingest.ts';
import { mod } from './mod.ts';
import { replyTime } from './reply-time.ts';
import { type Benchmark, Scope } from './support/scope.ts';

const BENCHMARKS: Record<string, Benchmark> = {
  'hook-cpu': hookCpu,
  'card-latency': cardLatency,
  ingest,
  'reply-time': replyTime,
  growth,
  history,
  changes,
  fleet,
  idle,
  mod,
  import: importing,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const chosen = names.map((name) => {
  const benchmark = BENCHMARKS[name];
  if (!benchmark)
    throw new Error(`There is no benchmark "${name}". Choose from ${Object.keys(BENCHMARKS).join(', ')}.`);
  return benchmark;
});

console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
console.log('| Figure | Measured | Baseline | Target | Met |\n|---|---|---|---|---|');
for (const benchmark of chosen) {
  const scope = new Scope();
  try {
    for await (const { name, measured, baseline, target, met } of benchmark(scope)) {
      console.log(`| ${name} | ${measured} | ${baseline} | ${target} | ${met ? 'yes' : '**no**'} |`);
    }
  } finally {
    await scope.close();
  }
}
