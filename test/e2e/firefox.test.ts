// Playwright drives only a Firefox of its own, so this uses Puppeteer.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import puppeteer from 'puppeteer-core';
import { expect, onTestFinished, test } from 'vitest';
import { begin } from '../features/review/support.ts';
import { testApp } from '../support/app.ts';
import { agent, mixedFleet } from '../support/fleet.ts';
import { repository } from '../support/git.ts';
import { ask, bash } from '../support/requests.ts';

// Whatever Firefox would fetch by itself goes to a port on loopback where nothing listens.
const STAYS_HERE = {
  'network.proxy.type': 1,
  'network.proxy.socks': '127.0.0.1',
  'network.proxy.socks_port': 1,
  'network.proxy.socks_remote_dns': true,
  'network.proxy.socks5_remote_dns': true,
  'network.proxy.failover_direct': false,
  'network.proxy.allow_bypass': false,
};

async function launchFirefox({ env }) {
  const onPath = ['firefox-esr', 'firefox'].flatMap((name) =>
    process.env.PATH.split(':').map((folder) => join(folder, name)),
  );
  const executablePath = [...onPath, '/Applications/Firefox.app/Contents/MacOS/firefox'].find((path) =>
    existsSync(path),
  );
  if (!executablePath) throw new Error('Firefox was not found. Install it.');
  const defaultViewport = { width: 1440, height: 900 };
  const browser = await puppeteer.launch({
    browser: 'firefox',
    executablePath,
    env,
    defaultViewport,
    extraPrefsFirefox: STAYS_HERE,
    timeout: 90_000,
  });
  onTestFinished(() => browser.close());
  return browser;
}

test('in Firefox the board is live, a request is answered, and each main page works', async () => {
  const app = await testApp();
  const repo = repository(app.user, { 'a.js': 'one\n' });
  await begin(app, repo.path);
  repo.write({ 'a.js': 'a changed line\n' });
  const [page] = await (await launchFirefox(app.user)).pages();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  // It fails while the page navigates.
  const shows = (selector: string) => expect.poll(() => page.$eval(selector, (it) => it.textContent).catch(String));

  await page.goto(await app.signInLink());
  await shows('[data-connection=open] #board').toContain('shop');
  const outcome = (await ask(app, { session_id: 'blog', ...bash('make deploy') })).outcome();
  await page.locator('[data-decision=allow]:not([aria-disabled])').click();
  expect(await outcome).toMatchObject({ behavior: 'allow' });
  await mixedFleet(app);
  await agent(app, 'working').stop('The race is in the cart.');
  await shows('[data-place=finished]').toContain('The race is in the cart.');

  for (const [path, text] of [
    [`/agents/${(await app.session('working')).agent_id}`, 'The race is in the cart.'],
    ['/agents/1/changes', 'a changed line'],
    ['/logging', 'make deploy'],
    ['/history?q=race', 'Find the race'],
    ['/insights', 'Waiting'],
    ['/devices', 'this browser'],
  ]) {
    await page.goto(app.url + path);
    await shows('[data-connection=open] main').toContain(text);
  }
  expect(errors).toEqual([]);
});
