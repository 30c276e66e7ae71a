import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { launchChromium } from '../test/support/chromium.ts';
import { median, ms, percentile } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { installHooks, newHome, startHeadspace } from './support/servers.ts';
import { eventsOfFleet, post, steadyTraffic } from './support/traffic.ts';

const SAMPLES = 100;

export async function* cardLatency(scope: Scope): AsyncGenerator<Figure> {
  const home = newHome(scope);
  const commandFor = await installHooks(home);
  const { url } = await startHeadspace(scope, home);
  const others = eventsOfFleet(29);
  for (let sent = 0; sent < 29 * 5; sent++) await post(url, others.next().value);
  await post(url, { hook_event_name: 'SessionStart', session_id: 'watched', cwd: '/work/watched' });
  const browser = await launchChromium();
  scope.defer(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(url);
  await page.waitForSelector('html[data-connection=open]');

  async function sample(): Promise<number[]> {
    const times: number[] = [];
    for (let index = 0; index < SAMPLES; index++) {
      const [event, state] = index % 2 === 0 ? ['UserPromptSubmit', 'processing'] : ['Stop', 'idle'];
      await watchFor(page, state);
      await sleep(100 + Math.random() * 100);
      const input = JSON.stringify({ session_id: 'watched', cwd: '/work/watched', prompt: 'Go' });
      const hook = spawn('sh', ['-c', commandFor(event)], { env: home.env, stdio: ['pipe', 'ignore', 'ignore'] });
      // The hook has started now. Before, this large process was being forked, which is no part of it.
      const startedAt = Date.now();
      hook.stdin.end(input);
      await once(hook, 'exit');
      times.push((await page.evaluate<number>('changedAt')) - startedAt);
    }
    return times;
  }

  const quiet = await sample();
  const sampling = sample();
  await steadyTraffic(url, others, sampling);
  const busy = await sampling;
  const spread = (times: number[]): string => `p50 ${ms(median(times))}, p95 ${ms(percentile(times, 95))}`;
  yield {
    name: 'Hook start to card changed in Chromium, 30 agents, 100 events/s',
    measured: spread(busy),
    baseline: `no traffic: ${spread(quiet)}`,
    target: 'p50 ≤ 30 ms, p95 ≤ 100 ms',
    met: median(busy) <= 30 && percentile(busy, 95) <= 100,
  };
}

/** Leaves a promise in the page, of the time at which the watched card comes to show a state. */
async function watchFor(page: Page, state: string): Promise<void> {
  await page.evaluate(`void (window.changedAt = new Promise((resolve) => {
    new MutationObserver((_changes, observer) => {
      if (!document.querySelector('[data-session-id="watched"][data-state="${state}"]')) return;
      resolve(Date.now());
      observer.disconnect();
    }).observe(document.body, { subtree: true, childList: true, attributeFilter: ['data-state'] });
  }))`);
}
