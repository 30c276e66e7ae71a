import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser } from 'playwright-core';
import { launchChromium } from '../test/support/chromium.ts';
import { natsServer, OPEN_BROKER } from '../test/support/nats-server.ts';
import { brokeredMachine, directMachine, type Machine, type Samples, sampleSessions } from './support/machines.ts';
import { cpuMs, median, ms, peakRssMb, percentile } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { newHome, startHeadspace } from './support/servers.ts';
import { load } from './support/traffic.ts';

// It has been painted, and its scripts have run.
const USABLE_AT = `Math.max(performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd,
  ...performance.getEntriesByType('paint').map(({ startTime }) => startTime))`;
const SAMPLES = 60;
const EVENTS_PER_SECOND = 100;

type Result = Record<'kilobytes' | 'usableMs' | 'liveMs' | 'reconnectMs' | 'rssMb', number> & { latencies: number[] };

export async function* fleet(scope: Scope): AsyncGenerator<Figure> {
  const [samples, browser] = [await sampleSessions(scope), await launchChromium()];
  scope.defer(() => browser.close());
  for (const transport of ['direct', 'NATS'] as const) {
    const [one, all] = [
      await measure(scope, browser, samples, transport, 1),
      await measure(scope, browser, samples, transport, 100),
    ];
    const figure = (name: string, show: (result: Result) => string, target: string, met: boolean): Figure => ({
      name: `100 machines of 20 sessions, ${transport}: ${name}`,
      measured: show(all),
      baseline: `one machine: ${show(one)}`,
      target,
      met,
    });
    const p95 = ({ latencies }: Result): number => percentile(latencies, 95);
    yield figure('the page, uncompressed', (it) => `${Math.round(it.kilobytes)} KB`, '≤ 300 KB', all.kilobytes <= 300);
    yield figure(
      'until it is usable',
      (it) => `${ms(it.usableMs)}, live at ${ms(it.liveMs)}`,
      '≤ 1,000 ms',
      all.usableMs <= 1000,
    );
    yield figure(
      'batch to card',
      (it) => `p50 ${ms(median(it.latencies))}, p95 ${ms(p95(it))}`,
      'p95 ≤ 200 ms',
      p95(all) <= 200,
    );
    yield figure(
      "the hub's CPU as all reconnect",
      (it) => `${ms(it.reconnectMs)} (peak ${Math.round(it.rssMb)} MB)`,
      '≤ 3,000 ms',
      all.reconnectMs <= 3000,
    );
  }
}

async function measure(
  scope: Scope,
  browser: Browser,
  samples: Samples,
  transport: string,
  size: number,
): Promise<Result> {
  const home = newHome(scope);
  const broker = transport === 'NATS' ? await natsServer(join(home.root, 'nats'), OPEN_BROKER) : undefined;
  scope.defer(() => broker?.kill());
  const hub = await startHeadspace(scope, home, broker && { HEADSPACE_FLEET_URL: `nats://${broker.address}` });
  const machines: Machine[] = Array.from({ length: size }, (_, index) =>
    broker ? brokeredMachine(`m${index}`, samples, broker.address) : directMachine(`m${index}`, samples, hub.url, home),
  );
  const untilOnline = async (count: number): Promise<void> => {
    while ((await load(`${hub.url}/api/machines`)).split('"online":true').length - 2 !== count) await sleep(100);
  };
  await sleep(1000);
  await Promise.all(machines.map((machine) => machine.connect()));
  await untilOnline(size);
  await sleep(2000);

  const loads: [usable: number, live: number][] = [];
  for (let round = 0; round < 5; round++) {
    const cold = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    await cold.addInitScript(
      "document.addEventListener('headspace:connection', () => (window.liveAt ??= performance.now()))",
    );
    await cold.goto(hub.url);
    await cold.waitForSelector('html[data-connection=open]', { state: 'attached' });
    loads.push(await cold.evaluate(`[${USABLE_AT}, liveAt]`));
    await cold.close();
  }
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(hub.url);
  const kilobytes = Buffer.byteLength(await load(hub.url)) / 1000;

  let turn = 0;
  const traffic = setInterval(() => machines[turn++ % size]?.work(), 1000 / EVENTS_PER_SECOND);
  const latencies: number[] = [];
  for (let index = 0; index < SAMPLES; index++) {
    const machine = machines[(index * 37) % size];
    const card = '[data-place=needs_you] .card';
    await page.waitForSelector(card, { state: 'detached' });
    await page.evaluate(`void (window.shownAt = new Promise((resolve) => new MutationObserver(() =>
      document.querySelector('${card}') && resolve(Date.now())).observe(document.body, { subtree: true, childList: true })))`);
    await sleep(100 + Math.random() * 100);
    const sentAt = Date.now();
    machine?.ask(true);
    latencies.push((await page.evaluate<number>('shownAt')) - sentAt);
    machine?.ask(false);
  }
  clearInterval(traffic);
  await sleep(1000);

  const before = cpuMs(hub.pid);
  await Promise.all(machines.map((machine) => machine.disconnect()));
  await untilOnline(0);
  await Promise.all(machines.map((machine) => machine.connect()));
  await untilOnline(size);
  await sleep(3000);
  const result = {
    kilobytes,
    usableMs: median(loads.map(([usable]) => usable)),
    liveMs: median(loads.map(([, live]) => live)),
    latencies,
    reconnectMs: cpuMs(hub.pid) - before,
    rssMb: peakRssMb(hub.pid),
  };
  await Promise.all([page.close(), ...machines.map((machine) => machine.disconnect())]);
  await hub.stop();
  return result;
}
