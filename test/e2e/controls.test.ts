// The forms on the page, with the test in the part of the hook script.
import { setTimeout as sleep } from 'node:timers/promises';
import AxeBuilder from '@axe-core/playwright';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { useBrowser } from '../support/browser.ts';
import { ask, bash, QUESTIONS, RULE, report } from '../support/requests.ts';

const openPage = useBrowser();

const asking = (questions, more = {}) => ({ tool_name: 'AskUserQuestion', tool_input: { questions }, ...more });

/** Opens a request whose script keeps polling. `decision` is what it printed in the end. */
async function held(app, fields) {
  const request = await ask(app, fields);
  return { ...request, decision: request.outcome() };
}

async function signedIn(app, options = {}) {
  const page = await openPage(await app.signInLink(), options);
  await page.locator('html[data-connection=open]').waitFor();
  return page;
}

const formOf = (page, { id }) => page.locator(`#answer-${id}`);
const buttonOf = (page, request, name = 'Allow') => formOf(page, request).getByRole('button', { name, exact: true });

async function pointAt(page, button) {
  await button.click({ trial: true });
  const { x, y, width, height } = await button.boundingBox();
  const point = { x: x + width / 2, y: y + height / 2 };
  await page.mouse.move(point.x, point.y);
  return () => page.evaluate(({ x, y }) => document.elementFromPoint(x, y).closest('form')?.id, point);
}

/** Stops the page's sense of time, so that a click is "just after" a change however slow this machine is. */
const freeze = (page) =>
  page.evaluate(() => {
    const now = performance.now();
    performance.now = () => now;
  });

const thaw = (page) => page.evaluate(() => delete performance.now);

test('a click that was aimed at one request does not land on the one that replaced it', async () => {
  const app = await testApp();
  const seen = await held(app, bash('ls'));
  const page = await signedIn(app);
  const underPointer = await pointAt(page, buttonOf(page, seen));
  await freeze(page);

  await page.mouse.down();
  await report(app, 'PostToolUse', bash('ls'));
  const next = await held(app, bash('rm -rf data'));
  await expect.poll(underPointer).toBe(`answer-${next.id}`);
  await page.mouse.up();
  await page.mouse.down();
  await page.mouse.up();
  await page.getByText('only just appeared').waitFor();

  await thaw(page);
  await buttonOf(page, next, 'Deny').click();
  expect([await seen.decision, (await next.decision).behavior]).toEqual([null, 'deny']);
});

test('nor on an older request that slides under the pointer', async () => {
  const app = await testApp();
  const [seen, below] = [await held(app, bash('ls')), await held(app, bash('rm -rf data'))];
  const page = await signedIn(app);
  await buttonOf(page, below).click({ trial: true });
  const underPointer = await pointAt(page, buttonOf(page, seen));
  await freeze(page);

  await report(app, 'PostToolUse', bash('ls'));
  await expect.poll(underPointer).toBe(`answer-${below.id}`);
  await page.mouse.down();
  await page.mouse.up();
  await page.getByText('only just appeared').waitFor();

  await thaw(page);
  await buttonOf(page, below, 'Deny').click();
  expect((await below.decision).behavior).toBe('deny');
});

test('the keyboard works through the queue, and a second press does not answer the next request unread', async () => {
  const app = await testApp();
  const first = await held(app, bash('ls', { session_id: 'a' }));
  const second = await held(app, bash('npm test', { session_id: 'b', permission_suggestions: [RULE] }));
  const third = await held(app, bash('rm -rf data', { session_id: 'c' }));
  const fourth = await held(app, asking(QUESTIONS.slice(0, 2), { session_id: 'd' }));
  const page = await signedIn(app);
  const ready = (request) => page.locator(`#answer-${request.id}:focus-within .primary:not([aria-disabled])`).waitFor();
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };

  await press('n', 'n', 'p');
  await ready(first);
  await freeze(page);
  await press('a');
  await page.locator(`#answer-${second.id}:focus`).waitFor();
  await press('a');
  await page.getByText('only just appeared').waitFor();
  await thaw(page);
  await ready(second);
  await press('A');
  await ready(third);
  await press('d', 'n', 'a', 'h', 'Enter');
  await ready(fourth);
  await press('2', '1', '3', 'Enter');

  expect(await Promise.all([first, second, third, fourth].map(({ decision }) => decision))).toMatchObject([
    { behavior: 'allow' },
    { behavior: 'allow', updatedPermissions: [RULE] },
    { behavior: 'deny', message: 'nah' },
    { updatedInput: { answers: { 'Which database?': 'Postgres', 'Which extras?': 'Search, Coupons' } } },
  ]);
});

test('choices outlast updates of the card, none may be missing, and awkward text goes back exactly', async () => {
  const app = await testApp();
  const label = '<img src=x onerror=alert(1)> "a"\r\u202e\0';
  const awkward = { question: `Which ${label}?`, options: [{ label, preview: '<b>bold</b>' }, { label: 'Other' }] };
  const request = await held(app, asking([awkward, QUESTIONS[1]]));
  const page = await signedIn(app);
  const form = formOf(page, request);

  await form.getByRole('radio').first().check();
  await buttonOf(page, request, 'Answer').click();
  await page.getByText('Each question needs an answer').waitFor();
  await form.getByRole('checkbox', { name: 'Reviews' }).check();
  await form.getByRole('textbox', { name: 'Which extras?' }).fill('gift wrap');
  await report(app, 'Notification', { session_title: 'Renamed meanwhile' });
  await page.getByRole('link', { name: 'Renamed meanwhile' }).waitFor();
  expect(await form.locator('img, b').count()).toBe(0);
  await buttonOf(page, request, 'Answer').click();

  expect((await request.decision).updatedInput.answers).toEqual({
    [awkward.question]: label,
    'Which extras?': 'Reviews, gift wrap',
  });
});

test('without a key the page shows what is asked, and says how to unlock it', async () => {
  const app = await testApp();
  const request = await held(app, asking(QUESTIONS));
  const page = await openPage(app.url);

  await formOf(page, request).getByText('Go with Postgres').waitFor();
  expect(await formOf(page, request).getByRole('button').allInnerTexts()).toEqual(['Sign in to answer']);
  for (const control of [buttonOf(page, request, 'Sign in to answer'), page.getByRole('switch', { name: 'Away' })]) {
    await control.click();
    await page
      .locator('#unlock:popover-open')
      .getByText(/ open$/)
      .waitFor();
    await page.keyboard.press('Escape');
  }
  expect(await app.events({ type: 'Action' })).toEqual([]);
});

test.each(['light', 'dark'])(
  'in the %s theme the controls say what they do or why they cannot, and pass axe',
  async (colorScheme) => {
    const app = await testApp();
    const folder = { type: 'addDirectories', directories: ['/work/lib'], destination: 'session' };
    const request = await held(app, bash('npm test', { permission_suggestions: [RULE, folder] }));
    await held(app, asking(QUESTIONS, { session_id: 'b' }));
    const page = await signedIn(app, { colorScheme });
    const violations = async () => (await new AxeBuilder({ page }).analyze()).violations;

    expect(await formOf(page, request).locator('.answer-grants').innerText()).toBe(
      'Always allows Bash(npm test:*) in this project, for you; and access to /work/lib for this session',
    );
    await page.getByRole('button', { name: 'Send a prompt' }).first().click({ force: true });
    await page.locator('#toasts').getByText('not known to run in tmux').waitFor();
    expect(await violations()).toEqual([]);
    await page.locator('#command-dialog').evaluate((dialog) => dialog.showModal());
    expect(await violations()).toEqual([]);
  },
);

test('a page shows no button before the script that works it has come', async () => {
  const app = await testApp();
  const page = await signedIn(app);
  await page.route('**/steering.js', async (route) => {
    await page.locator('#board').waitFor({ state: 'attached' });
    // A slow network.
    await sleep(500);
    await route.continue();
  });
  await page.reload();
  const paintedAt = await page.waitForFunction(() => performance.getEntriesByType('paint')[0]?.startTime);
  const scripts = await page.evaluate(() => performance.getEntriesByType('resource').map((entry) => entry.toJSON()));
  const { responseEnd } = scripts.find(({ name }) => name.endsWith('/steering.js'));
  expect(await paintedAt.jsonValue()).toBeGreaterThan(responseEnd);
});

test('a reply that was begun does not pass to the next task on its card', async () => {
  const app = await testApp();
  await report(app, 'SessionStart');
  await app.parts.tracker.applyFacts(app.parts.tracker.states()[0], { kind: 'noted', notes: { hasMod: true } });
  await report(app, 'Stop', { last_assistant_message: 'Done.' });
  const page = await signedIn(app);
  await page.locator('.reply textarea').fill('Drop the table');
  await report(app, 'SessionEnd');
  await report(app, 'SessionStart', { session_id: 'next' });
  await app.parts.tracker.applyFacts(app.parts.tracker.states()[0], { kind: 'noted', notes: { hasMod: true } });
  await expect.poll(() => page.locator('#reply-1[data-session=next] textarea').inputValue()).toBe('');
});
