import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { boardOf, setHidden, textIn, untilState, useDashboard, visit, wireTo } from '../support/dashboard.ts';
import { agent } from '../support/fleet.ts';
import { bash } from '../support/requests.ts';
import { until } from '../support/wait.ts';

const open = useDashboard();

const banner = (page) => page.getByText('Disconnected.');
const anotherTab = async (page, url: string) => visit(await page.context().newPage(), url);

test('ten tabs all load, follow one stream, and are current when shown', async () => {
  const app = await testApp();
  const shop = agent(app, 'shop');
  const tabs = [await open(app.url)];
  while (tabs.length < 10) tabs.push(await anotherTab(tabs[0], app.url));
  await shop.prompt('Build the shop');
  for (const tab of tabs) await untilState(tab, 'shop', 'processing');

  await setHidden(tabs[0], true);
  await tabs.pop().close();
  await shop.fire('PermissionRequest', bash('make'));
  await untilState(tabs[5], 'shop', 'waiting');
  await expect.poll(() => tabs[0].title()).toBe('(1) Agents · Headspace');
  await setHidden(tabs[0], false);
  await expect.poll(() => boardOf(tabs[0])).toEqual({ needs_you: ['shop'] });
});

test('a restart and a 503 show Disconnected in every tab, and then everything that was missed', async () => {
  const before = await testApp();
  await agent(before, 'shop').prompt('Build the shop');
  const page = await open(before.url);
  const logging = await anotherTab(page, `${before.url}/logging`);
  let refusals = 0;
  await page.context().route('**/stream', (route) => route.fulfill({ status: 503 }).then(() => refusals++));
  await before.stop();
  await banner(page).waitFor();
  await banner(logging).waitFor();
  expect(await page.title()).toBe('Disconnected · Agents · Headspace');

  const app = await testApp({ user: before.user, env: { HEADSPACE_SERVER_PORT: new URL(before.url).port } });
  await agent(app, 'shop').stop('Finished meanwhile');
  await agent(app, 'blog').prompt('Began meanwhile');
  await until(() => refusals > 0, 'a refused stream');
  expect(await banner(page).isVisible()).toBe(true);
  await page.context().unroute('**/stream');

  await banner(page).waitFor({ state: 'hidden' });
  expect(await page.title()).toBe('Agents · Headspace');
  expect(await boardOf(page)).toEqual({ finished: ['shop'], working: ['blog'] });
  await textIn(logging.locator('#feed')).toMatch(/Began meanwhile.*Finished meanwhile/);
});

test('after a sleep, in which the stream dies without a word, the page says so and catches up', async () => {
  const app = await testApp();
  const wire = await wireTo(app.url);
  const page = await open(wire.url, {}, (page) => page.clock.install());
  await page.route('**/stream', (route) => route.abort());
  wire.goSilent();
  await agent(app, 'shop').prompt('Began in the night');

  await page.clock.fastForward('08:00:00');
  await banner(page).waitFor();
  await page.unroute('**/stream');
  await until(async () => {
    // A connection from before the sleep may be tried again, and is given up in its turn.
    await page.clock.fastForward(4000);
    return (await boardOf(page)).working;
  }, 'the card');
  await banner(page).waitFor({ state: 'hidden' });
});

test('a change shows while other sessions go on sending', async () => {
  const app = await testApp();
  const page = await open(app.url);
  await page.keyboard.press('f');
  const others = Array.from({ length: 29 }, (_, index) => agent(app, `other-${index}`));
  let sent = 0;
  const traffic = setInterval(() => others[sent++ % others.length].call('Bash', { command: `step ${sent}` }), 10);
  try {
    await until(() => sent > 60, 'the traffic');
    const shop = agent(app, 'shop');
    await shop.prompt('Build the shop');
    await untilState(page, 'shop', 'processing');
    await shop.call('Bash', { command: 'make shop' });
    await textIn(page.locator('[data-session-id=shop]')).toContain('make shop');
  } finally {
    clearInterval(traffic);
    app.parts.tracker.flush();
  }
});

test('the count is in the title and the favicon, and an opted-in alert comes once from hidden tabs', async () => {
  const app = await testApp();
  const [shop, blog] = [agent(app, 'shop'), agent(app, 'blog')];
  const alerts = [];
  const page = await open(app.url, { permissions: ['notifications'] }, async (page) => {
    await page.context().exposeFunction('record', (alert) => alerts.push(alert));
    await page.context().addInitScript(() => {
      // A headless browser has neither a desktop nor a speaker.
      window.Notification = class {
        static permission = 'granted';
        static requestPermission = async () => 'granted';
        constructor(title, { body, silent }) {
          record(`${title}: ${body}${silent ? ' (silent)' : ''}`);
        }
      };
      OscillatorNode.prototype.start = function () {
        if (this.frequency.value === 660) record('chime');
      };
      OscillatorNode.prototype.stop = () => undefined;
    });
  });
  const favicon = async () => decodeURIComponent(await page.locator('link[rel=icon]').getAttribute('href'));
  await setHidden(page, true);
  await blog.fire('StopFailure', { error: 'rate_limit' });
  await expect.poll(() => page.title()).toBe('(1) Agents · Headspace');
  expect(alerts).toEqual([]);

  await page.getByRole('button', { name: 'Notifications' }).click();
  await page.getByLabel('Show a notification').check();
  await page.getByLabel('Play a sound').check();
  await expect.poll(() => alerts.splice(0)).toEqual(['chime']);
  const other = await anotherTab(page, `${app.url}/logging`);
  await setHidden(other, true);
  await shop.fire('PermissionRequest', bash('make deploy'));
  await expect.poll(favicon).toContain('>2</text>');
  await expect.poll(() => other.title()).toBe('(2) Logging · Headspace');

  await other.close();
  await blog.prompt('Try again');
  await expect.poll(favicon).toContain('>1</text>');
  await shop.stop();
  await expect.poll(() => page.title()).toBe('Agents · Headspace');
  expect(alerts.splice(0)).toEqual(['chime', '02 shop needs you: Permission for Bash: make deploy']);

  // A Stop hook of the user's own keeps the registry busy, so the question goes and comes back.
  await blog.fire('Stop', { last_assistant_message: 'Which one?' });
  await expect
    .poll(() => alerts.splice(0, alerts.length > 1 ? 2 : 0))
    .toEqual(['chime', '01 blog needs you: Which one?']);
  for (const [status, title] of [
    ['busy', /^Agents/],
    ['idle', /^\(1\)/],
  ]) {
    const at = Date.now();
    await until(async () => {
      const reading = { status, at, readAt: Date.now() };
      await app.parts.tracker.applyFacts(app.parts.tracker.card(1), { kind: 'registry-read', reading });
      return title.test(await page.title());
    }, `the registry's ${status} to count`);
  }
  await expect.poll(() => alerts.splice(0)).toEqual(['01 blog needs you: Which one? (silent)']);

  // A session stays ended while a resume of it fails, so the second failure has the id of the first.
  await shop.fire('SessionEnd');
  const resume = (status, detail) => {
    const start = { status, detail, at: Date.now(), attach: null };
    return app.parts.tracker.applyFacts(app.parts.tracker.card(2), { kind: 'noted', notes: { start } });
  };
  for (const detail of ['It exited at once.', 'It exited again.']) {
    await resume('starting', null);
    await expect.poll(() => page.title()).toBe('(1) Agents · Headspace');
    await resume('failed', detail);
    await expect.poll(() => alerts).toEqual(['chime', `02 shop needs you: ${detail}`]);
    alerts.length = 0;
  }
});
