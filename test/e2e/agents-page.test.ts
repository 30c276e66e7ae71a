import { expect, test } from 'vitest';
import { NO_USAGE } from '../../src/state/usage.ts';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';
import { boardOf, cardOf, setHidden, textIn, untilState, useDashboard, visit, wireTo } from '../support/dashboard.ts';
import { agent, COMMAND, demandingFleet, ERROR, mixedFleet } from '../support/fleet.ts';
import { installHooks } from '../support/hooks.ts';
import { bash } from '../support/requests.ts';

const open = useDashboard();
const MINUTE = 60_000;

/** For each request and error, whether all of it is on the screen. */
const readable = (page) =>
  page.$$eval('.request', (requests) =>
    requests.map(
      (request) =>
        request.getBoundingClientRect().bottom <= innerHeight &&
        [...request.querySelectorAll('.scrolls')].every((box) => box.scrollHeight <= box.clientHeight),
    ),
  );
const boxesOf = (page) => page.$$eval('.card', (cards) => cards.map((card) => card.getBoundingClientRect().toJSON()));
const overlapsIn = (boxes) =>
  boxes.filter((a) => boxes.some((b) => a !== b && a.x < b.right && b.x < a.right && a.y < b.bottom && b.y < a.bottom))
    .length;

test('an empty board says so, and gives the command until the hooks are installed', async () => {
  const app = await testApp();
  const page = await open(app.url);
  await textIn(page.locator('main')).toMatch(/Hooks are not installed.*headspace install-hooks.*No agents yet/);

  await installHooks(app.user);
  await agent(app, 'shop').fire('SessionStart');
  await textIn(cardOf(page, 'shop')).toContain('Ready for a prompt');
  await textIn(page.locator('main')).not.toMatch(/not installed|No agents/);
});

test('the header tells the age in seconds, minutes and hours, and activity resets it', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock, env: { HEADSPACE_HOOKS_SESSION_TIMEOUT: '200000' } });
  const shop = agent(app, '2e3fe060-aaaa', 'shop');
  await shop.prompt('Build the shop');
  // The browser's clock stands still, and is years off.
  const page = await open(app.url, {}, (page) => page.clock.setFixedTime(1e12));
  const header = page.locator('.card-line');
  const after = async (ms: number) => {
    await clock.advance(ms);
    // Any message tells the page the server's time, and this spares the wait for a heartbeat.
    app.parts.problems.changed.emit();
    return header;
  };

  await textIn(await after(3000)).toBe('01 ● PROCESSING #2e3fe060 up 3s active 3s ago [shop]');
  await textIn(await after(56_000)).toContain('active 59s ago');
  await textIn(await after(1000)).toContain('active 1m ago');
  await textIn(await after(59 * MINUTE)).toContain('up 1h 0m active 1h ago');
  await shop.fire('Notification');
  await textIn(header).toContain('up 1h 0m active 0s ago');
});

test('the age ticks each second with no event', async () => {
  const app = await testApp();
  await agent(app, 'shop').prompt('Build the shop');
  const page = await open(app.url);
  const age = async () => Number.parseInt(await page.locator('.card-active time').innerText(), 10);
  const first = await age();
  await expect.poll(age).toBeGreaterThan(first);
});

test('with eight mixed agents, every request and error can be read without scrolling or clicking', async () => {
  const app = await testApp();
  await mixedFleet(app);
  const page = await open(await app.signInLink());

  expect(await boardOf(page)).toEqual({
    needs_you: ['command', 'edit', 'question', 'plan', 'failed'],
    finished: ['finished'],
    working: ['working'],
    idle: ['idle'],
  });
  await textIn(cardOf(page, 'command')).toMatch(new RegExp(`Permission for Bash waiting \\d+s ${COMMAND}`));
  await textIn(cardOf(page, 'edit')).toContain(
    'src/cart.js - const total = sum(items); + const total = sum(items) - discount;',
  );
  await textIn(cardOf(page, 'question')).toMatch(/Which database\?.*SQLite.*Postgres/);
  await textIn(cardOf(page, 'plan')).toContain('Cache reads Queue writes Replay them on reconnect');
  await textIn(cardOf(page, 'failed')).toMatch(new RegExp(`The turn failed: rate limit .* ${ERROR}`));
  await textIn(cardOf(page, 'finished')).toContain('All 142 links resolve.');
  await textIn(cardOf(page, 'working')).toMatch(/Find the race Read e2e\/checkout.ts Bash npm test \d+s/);
  expect(await readable(page)).toEqual(Array(5).fill(true));
  expect(await page.getByRole('button', { name: 'Allow', exact: true }).count()).toBe(2);
});

test('that holds for long requests too, and up to eight of them, in the order of their waits', async () => {
  const app = await testApp();
  const page = await open(await app.signInLink());
  for (const [index, arrive] of demandingFleet(app).entries()) {
    await arrive();
    await expect.poll(() => readable(page)).toEqual(Array(index + 1).fill(true));
  }
  const boxes = await boxesOf(page);
  expect(boxes).toEqual(boxes.toSorted((a, b) => a.y - b.y || a.x - b.x));
  expect(overlapsIn(boxes)).toBe(0);

  await cardOf(page, 'question').hover();
  await agent(app, 'plan').stop();
  await agent(app, 'ninth').fire('PermissionRequest', bash('make'));
  await untilState(page, 'ninth', 'waiting');
  const held = await boxesOf(page);
  expect(held.slice(0, 8).map(({ x }) => x)).toEqual(boxes.map(({ x }) => x));
  expect(overlapsIn(held)).toBe(0);

  await page.setViewportSize({ width: 900, height: 700 });
  await expect.poll(async () => new Set((await boxesOf(page)).map(({ x }) => x)).size).toBe(2);
  await expect.poll(async () => overlapsIn(await boxesOf(page))).toBe(0);
});

test('an event touches only its own card, and only cards carry a session id', async () => {
  const app = await testApp();
  await mixedFleet(app);
  const page = await open(app.url);
  const touched = await page.evaluateHandle(() => {
    const ids = new Set();
    new MutationObserver((changes) => {
      for (const { target } of changes) {
        const element = target instanceof Element ? target : target.parentElement;
        if (!element.closest('time')) ids.add(element.closest('.card')?.dataset.sessionId ?? element.outerHTML);
      }
    }).observe(document.querySelector('main'), { subtree: true, childList: true, characterData: true });
    return ids;
  });
  await agent(app, 'working').call('Bash', { command: 'make more' });
  await textIn(cardOf(page, 'working')).toContain('make more');
  expect(await touched.evaluate((ids) => [...ids])).toEqual(['working']);

  await page.keyboard.press('f');
  await page.locator('.rows li').first().waitFor();
  expect(await page.locator('[data-session-id], [data-state]').count()).toBe(8);
});

test('a cold load is under 100 KB, stream included, and asks no other host', async () => {
  const app = await testApp();
  await mixedFleet(app);
  const wire = await wireTo(app.url);
  const origins = new Set();
  await open(wire.url, {}, async (page) => page.on('request', (request) => origins.add(new URL(request.url()).origin)));

  expect(wire.bytes()).toBeGreaterThan(20_000);
  expect(wire.bytes()).toBeLessThan(100_000);
  expect([...origins]).toEqual([wire.url]);
});

test('a card quietly shows its machine, pane, gauge, tasks, subagents and warnings', async () => {
  const app = await testApp();
  const { tracker, machines, clock } = app.parts;
  const shop = agent(app, 'shop');
  await shop.fire('UserPromptSubmit', { prompt: 'Build it', tmux_pane: 'dev:1.0' });
  await shop.fire('SubagentStart', { agent_id: 'sub', agent_type: 'Explore' });
  const tasks = ['completed', 'pending'].map((status) => ({ id: status, subject: status, status }));
  await tracker.applyFacts(
    tracker.card(1),
    { kind: 'tasks-listed', tasks },
    { kind: 'window-sized', tokens: 200_000 },
    { kind: 'context-used', tokens: 150_000 },
    { kind: 'usage-totalled', usage: { ...NO_USAGE, input: 20_000, output: 300 } },
  );
  const write = async (writer) => (await writer.call('Write', { file_path: '/work/shop/cart.js', content: '' }))();
  await write(shop);
  await write(agent(app, 'rival', 'shop'));
  const page = await open(app.url);
  await textIn(cardOf(page, 'shop')).toMatch(
    /Agent 02 also wrote cart.js.*dev:1.0 75% full.*20.3k tokens 1\/2 tasks 1 subagent/,
  );

  machines.see({ id: 'far', name: 'buildbox', kind: 'relay', lastSeenAt: clock.now() });
  const facts = [{ kind: 'turn-started', text: 'Read from a transcript' }];
  const observation = {
    cli: 'claude',
    at: clock.now(),
    source: 'transcript',
    attributes: { branch: 'fix/login' },
    facts,
  };
  await tracker.submit({ machineId: 'far', sessionId: 'far', delivery: 'live', trusted: true, ...observation });
  await textIn(cardOf(page, 'far')).toMatch(/buildbox fix\/login low confidence/);
  machines.markOffline('far');
  await textIn(cardOf(page, 'far')).toContain('buildbox is offline. This card is stale');
});

test('a finished card counts as seen once the user has looked and left, until it finishes again', async () => {
  const app = await testApp();
  const shop = agent(app, 'shop');
  await shop.prompt('One');
  await shop.stop();
  const page = await open(app.url, {}, (page) => page.clock.install());
  await page.clock.runFor(2500);
  expect(await boardOf(page)).toEqual({ finished: ['shop'] });
  await setHidden(page, true);
  await setHidden(page, false);
  await expect.poll(() => boardOf(page)).toEqual({ idle: ['shop'] });

  await setHidden(page, true);
  await shop.prompt('Two');
  await shop.stop();
  await page.clock.runFor(2500);
  await setHidden(page, false);
  await expect.poll(() => boardOf(page)).toEqual({ finished: ['shop'] });
  await page.getByRole('button', { name: 'Mark as seen' }).click();
  await expect.poll(() => boardOf(page)).toEqual({ idle: ['shop'] });
});

test('an ended card stays in view for ten minutes, is then folded, and comes back with a new session', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  for (const name of ['SessionStart', 'SessionEnd']) await agent(app, 'old', 'shop').fire(name);
  await clock.advance(10 * MINUTE - 1000);
  const page = await open(app.url);
  expect(await boardOf(page)).toEqual({ ended: ['old'] });

  await clock.advance(1001);
  await expect.poll(() => boardOf(page)).toEqual({ folded: ['old'] });
  expect(await cardOf(page, 'old').isVisible()).toBe(false);
  await agent(app, 'new', 'shop').fire('SessionStart');
  await expect.poll(() => boardOf(page)).toEqual({ idle: ['new'] });
});

test('filters by text, project and machine hold through updates and a reload', async () => {
  const app = await testApp();
  await mixedFleet(app);
  const remote = { 'x-headspace-machine': 'buildbox' };
  await app.post('/hook/session-start', { session_id: 'far', cwd: '/work/idle' }, remote);
  const page = await open(app.url);

  await page.getByLabel('Project').selectOption('idle');
  expect(await boardOf(page)).toEqual({ idle: ['idle', 'far'] });
  await page.getByLabel('Machine').selectOption('buildbox');
  expect(await boardOf(page)).toEqual({ idle: ['far'] });
  await page.getByRole('searchbox').fill('nothing like it');
  await page.getByRole('button', { name: 'Clear the filters' }).click();
  await expect.poll(() => page.url()).toBe(`${app.url}/`);

  for (const shown of ['buildbox', '#far']) {
    await page.getByRole('searchbox').fill(shown);
    expect(await boardOf(page)).toEqual({ idle: ['far'] });
  }
  await page.getByRole('searchbox').fill('failed');
  expect(Object.keys(await boardOf(page))).toEqual(['needs_you']);

  await page.getByRole('searchbox').fill('PRISMA deploy');
  await agent(app, 'idle').prompt('Deploy with Prisma');
  const expected = { needs_you: ['command'], working: ['idle'] };
  await expect.poll(() => boardOf(page)).toEqual(expected);
  expect(await boardOf(await visit(page, page.url()))).toEqual(expected);
});

test('the list view fits thirty agents on a screen, each with its age, and is remembered', async () => {
  const app = await testApp();
  await mixedFleet(app);
  for (const name of ['SessionStart', 'SessionEnd']) await agent(app, 'ended').fire(name);
  for (let index = 0; index < 21; index++) await agent(app, `more-${index}`).prompt('Work');
  const page = await open(app.url);
  await page.keyboard.press('v');
  await visit(page, app.url);

  const ages = await page.$$eval('.card-active', (parts) =>
    parts.map(
      (part) => part.checkVisibility() && part.getBoundingClientRect().bottom <= innerHeight && part.textContent,
    ),
  );
  expect(ages).toEqual(Array(30).fill(expect.stringMatching(/^active \d+s ago$/)));
  await textIn(cardOf(page, 'command')).toMatch(
    `[command] Migrate the staging database Permission for Bash: ${COMMAND}`,
  );
  await textIn(cardOf(page, 'command')).toMatch(/^01 ● WAITING #command up \d+s active/);
});

test('the list view names the machine once there are two', async () => {
  const app = await testApp();
  await agent(app, 'near').prompt('Work');
  await app.post('/hook/session-start', { session_id: 'far' }, { 'x-headspace-machine': 'buildbox' });
  const page = await open(app.url);
  await page.keyboard.press('v');
  await textIn(cardOf(page, 'far')).toContain('buildbox ·');
  await textIn(cardOf(page, 'near')).toContain(`${(await app.session('near')).machine} ·`);
});

test('a card does not move under the pointer, whatever grows, shrinks or changes group above it', async () => {
  const app = await testApp();
  const [first, second, third] = ['first', 'second', 'third'].map((name) => agent(app, name));
  await first.prompt('Work');
  await second.fire('SessionStart');
  await third.fire('SessionStart');
  const page = await open(app.url);
  await cardOf(page, 'third').hover();
  const corner = async () => {
    const { x, y } = await cardOf(page, 'third').boundingBox();
    return [x, y];
  };
  const before = await corner();
  const staysPut = async () => expect(await corner()).toEqual(before.map((at) => expect.closeTo(at, -0.4)));

  await first.fire('PermissionRequest', bash('make'));
  await second.prompt('Work too');
  await agent(app, 'newcomer').fire('PermissionRequest', bash('make all'));
  await untilState(page, 'newcomer', 'waiting');
  await textIn(cardOf(page, 'first')).toContain('Permission for Bash');
  await staysPut();
  await first.stop('');
  await untilState(page, 'first', 'idle');
  await staysPut();

  await page.mouse.move(700, 20);
  expect(await boardOf(page)).toEqual({
    needs_you: ['newcomer'],
    finished: ['first'],
    working: ['second'],
    idle: ['third'],
  });
});

test('a pointer that was left on a card holds the order only for a while', async () => {
  const app = await testApp();
  const shop = agent(app, 'shop');
  await shop.prompt('Work');
  const page = await open(app.url, {}, (page) => page.clock.install());
  await cardOf(page, 'shop').hover();
  await shop.fire('PermissionRequest', bash('make'));
  await page.getByText('Order held').waitFor();

  await page.clock.fastForward(16_000);
  expect(await boardOf(page)).toEqual({ needs_you: ['shop'] });
});

test('focus, typed text and a selection survive updates', async () => {
  const app = await testApp();
  const [shop, blog] = [agent(app, 'shop'), agent(app, 'blog')];
  await shop.prompt('Build the shop');
  await shop.prompt('Select these words');
  await blog.prompt('Build the blog');
  const page = await open(app.url);

  await page.keyboard.press('/');
  await page.keyboard.type('bui');
  await shop.call('Bash', { command: 'make one' });
  await textIn(cardOf(page, 'shop')).toContain('make one');
  await page.keyboard.type('ld');
  expect(await page.getByRole('searchbox').inputValue()).toBe('build');

  await page.keyboard.press('Enter');
  await page.locator('.card-prompt').evaluate((prompt) => getSelection().selectAllChildren(prompt));
  const kept = () => page.evaluate(() => [document.activeElement.dataset.sessionId, String(getSelection()).trim()]);
  await shop.call('Bash', { command: 'make two' });
  await blog.stop();
  await untilState(page, 'blog', 'idle');
  expect(await kept()).toEqual(['shop', 'Select these words']);
  await shop.fire('PermissionRequest', bash('make two'));
  await expect.poll(() => boardOf(page)).toEqual({ needs_you: ['shop'], finished: ['blog'] });
  expect(await kept()).toEqual(['shop', 'Select these words']);
});

test('an answer that is half typed survives its card changing and moving', async () => {
  const app = await testApp();
  const [blog, shop] = [agent(app, 'blog'), agent(app, 'shop')];
  await blog.ask(bash('make blog'));
  await shop.ask(bash('make shop'));
  const page = await open(await app.signInLink());
  for (const key of 'jjd') await page.keyboard.press(key);
  await page.keyboard.type('Not yet');
  await page.keyboard.press('Home');

  await shop.fire('SubagentStart', { agent_id: 'sub' });
  await blog.stop();
  await expect.poll(() => boardOf(page)).toEqual({ needs_you: ['shop'], finished: ['blog'] });
  await page.keyboard.type('No. ');
  expect(await cardOf(page, 'shop').getByRole('textbox').inputValue()).toBe('No. Not yet');
});

test('j and k walk the cards, ? lists the keys, f shows the feed and Enter opens an agent', async () => {
  const app = await testApp();
  await mixedFleet(app);
  const page = await open(app.url);

  for (const key of 'jjjk?') await page.keyboard.press(key);
  await textIn(page.getByRole('dialog', { name: 'Keyboard shortcuts' })).toContain('Next or previous card');
  await page.keyboard.press('Escape');
  await page.keyboard.press('f');
  await textIn(page.getByRole('complementary')).toContain('Bash: npm test');
  await agent(app, 'idle').prompt('<task-notification><result>Seen in the side panel</result></task-notification>');
  await textIn(page.getByRole('complementary')).toContain('Background work reported back: Seen in the side panel');
  await page.keyboard.press('Enter');
  await page.waitForURL(`${app.url}/agents/2`);
});

test('markup, htmx attributes, ANSI codes, a bare CR and bidi overrides are shown as text', async () => {
  const app = await testApp();
  const markup = '"><img src=x onerror=alert(1)><b hx-get="/health" hx-trigger="load">';
  const text = `${markup}</hx-partial>\rdata: x \u001b[31mred \u202egnp.exe`;
  const shown = `${markup}</hx-partial>␍data: x ␛[31mred ‹U+202E›gnp.exe`;
  const page = await open(`${app.url}/`);
  const [asking, failing, replying] = ['asking', 'failing', 'replying'].map((name) => agent(app, name, '<img src=x>'));
  await asking.prompt(text);
  await asking.ask({ tool_name: 'Write', tool_input: { file_path: text, content: text } });
  await failing.fire('StopFailure', { last_assistant_message: text });
  await replying.stop(text);

  const check = async () => {
    for (const part of ['#card-1-title', '.edit-path', '.edit-added', '.request code', '.card-reply'])
      await textIn(page.locator(part)).toContain(shown);
    expect(await page.locator('main img, main [hx-get]').count()).toBe(0);
  };
  await check();
  await visit(page, app.url);
  await check();

  await visit(page, `${app.url}/logging?type=UserPromptSubmit`);
  await page.locator('summary', { hasText: markup }).click();
  await textIn(page.locator('.row-detail')).toContain('\\rdata: x \\u001b[31mred ‹U+202E›gnp.exe');
  expect(await page.locator('main img, main [hx-get]').count()).toBe(0);
});
