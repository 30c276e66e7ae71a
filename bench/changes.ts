import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { pathsFor } from '../src/config/paths.ts';
import { Git } from '../src/lib/git.ts';
import { launchChromium } from '../test/support/chromium.ts';
import { median, ms, peakRssMb, percentile, timed } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { newHome, startHeadspace } from './support/servers.ts';
import { eventsOfFleet, steadyTraffic } from './support/traffic.ts';
import { word } from './support/words.ts';

const ROUNDS = 7;
const READING_MS = 15_000;

/** Every other line of each file's 100 is changed, which makes 100 lines of diff. */
async function changedRepository(git: Git, files: number): Promise<void> {
  const write = (call: string): void => {
    for (let file = 0; file < files; file++) {
      const line = (_: unknown, at: number): string =>
        `export const ${word(at)}${at} = ${at % 2 ? 'keep' : call}('${word(file)}', ${at});\n`;
      writeFileSync(join(git.folder, `file-${file}.ts`), Array.from({ length: 100 }, line).join(''));
    }
  };
  mkdirSync(git.folder);
  write('before');
  await git.run(['init', '--initial-branch', 'main']);
  await git.run(['add', '--all']);
  await git.run(['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', 'commit', '--message', 'Begin']);
  await git.run(['checkout', '-b', 'work']);
  write('after');
}

async function readOn(page: Page): Promise<void> {
  for (const end = Date.now() + READING_MS; Date.now() < end; await sleep(50))
    await page.evaluate("document.querySelector('details[open] > .pending')?.scrollIntoView({ block: 'center' })");
}

export async function* changes(scope: Scope): AsyncGenerator<Figure> {
  const browser = await launchChromium();
  scope.defer(() => browser.close());
  let smallPeak = 0;
  for (const files of [200, 2000]) {
    const home = newHome(scope);
    const git = new Git(join(home.root, 'shop'), home.env);
    await changedRepository(git, files);
    const { url, pid } = await startHeadspace(scope, home);
    const authorization = `Bearer ${readFileSync(pathsFor(home.env).token, 'utf8').trim()}`;
    const post = (path: string, body: object): Promise<Response> =>
      fetch(url + path, {
        method: 'POST',
        headers: { authorization, 'content-type': 'application/json' },
        body: JSON.stringify(body),
      });
    await post('/hooks', { hook_event_name: 'SessionStart', session_id: 'reviewed', cwd: git.folder });
    const link = (await (await post('/api/sign-in-links', {})).json()) as { url: string };
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, bypassCSP: true });
    await page.goto(link.url);
    await page.waitForFunction('localStorage.length > 0');

    const [shown, plain]: [number[], number[]] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      await page.goto(`${url}/agents/1/changes`, { waitUntil: 'commit' });
      // The page's own clock starts with the navigation, and leaves out Playwright's round trips.
      const drawnAt = await page.waitForFunction("document.querySelector('td.added') && performance.now()");
      shown.push(Number(await drawnAt.jsonValue()));
      await sleep(1000);
      plain.push(await timed(() => git.run(['diff', 'HEAD'], { most: 1e9 })));
    }
    const size = `${files.toLocaleString('en')} files and ${(100 * files).toLocaleString('en')} lines`;
    const isCut = (await page.locator('#changes-about').innerText()).includes('cut short');
    const isLarge = files > 200;
    yield {
      name: `First screen of a diff of ${size}`,
      measured: `${ms(median(shown))}${isCut ? ', cut short' : ''}`,
      baseline: `git diff ${ms(median(plain))}`,
      target: isLarge ? 'cut short' : '≤ 500 ms',
      met: isLarge ? isCut : median(shown) <= 500 && !isCut,
    };

    const events = eventsOfFleet(30);
    const alone = await steadyTraffic(url, events, sleep(5000));
    const times = await steadyTraffic(
      url,
      events,
      page
        .reload()
        .then(() => page.waitForSelector('td.added'))
        .then(() => readOn(page)),
    );
    const peak = peakRssMb(pid);
    yield {
      name: `Hook reply at 100 events/s, while ${await page.locator('.diff').count()} of them are scrolled through`,
      measured: `p95 ${ms(percentile(times, 95))}, longest ${ms(Math.max(...times))}`,
      baseline: `alone: p95 ${ms(percentile(alone, 95))}`,
      target: 'p95 ≤ 50 ms',
      met: percentile(times, 95) <= 50,
    };
    if (isLarge)
      yield {
        name: 'Peak memory through that',
        measured: `${peak.toFixed(0)} MB`,
        baseline: `200 files: ${smallPeak.toFixed(0)} MB`,
        target: '≤ 1.5 ×',
        met: peak <= 1.5 * smallPeak,
      };
    smallPeak = peak;
    await page.close();
  }
}
