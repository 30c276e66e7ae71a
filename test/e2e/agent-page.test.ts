import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { useBrowser } from '../support/browser.ts';
import { FakeClock } from '../support/clock.ts';
import { eventfulSession, reportCall } from '../support/eventful.ts';
import {
  HOSTILE,
  HOSTILE_AS_SHOWN,
  openEverything,
  sidewaysOverflow,
  textsOf,
  VERY_LONG,
  violations,
} from '../support/inspect.ts';
import { ask, bash, report } from '../support/requests.ts';

const open = useBrowser();
const prompts = (page) => textsOf(page, '.turn-prompt');

test('it tells a session turn by turn, with all that is known about it', async () => {
  const app = await testApp();
  const brief = await eventfulSession(app, 'shop');
  const page = await open(`${app.url}/agents/1`);
  await openEverything(page);
  const texts = (selector: string) => textsOf(page, selector);

  expect(await prompts(page)).toEqual(['Fix shop']);
  expect(await texts('.turn > .call > summary')).toEqual([
    'TodoWrite 0 of 1 done 1.5s',
    'Edit cart.js +1 −1 1.5s',
    'Bash make shop Failed 1.5s',
    'mcp__shop__shop 1.5s',
    expect.stringMatching(/^Agent shop /),
  ]);
  expect(await texts('.patch :is(del, ins)')).toEqual(['old', 'shop']);
  expect(await texts('.call-error')).toEqual(['No rule for shop']);
  expect(await texts('.subagent :is(.call > summary, .prose)')).toEqual(['Grep shop 1.5s', 'Found shop']);
  expect(await texts('.turn > .prose strong')).toEqual(['Fixed']);

  expect(await texts('#resume code')).toEqual(['cd /work/shop && claude --resume s']);
  expect(await texts('#files li, #tasks li')).toEqual(['Under way: Plan shop', 'cart.js']);
  expect(await page.locator('.plot').getAttribute('aria-label')).toContain('a peak of 140k');
  expect(await texts('#results .prose')).toEqual(['Found shop']);
  expect(await page.locator('#brief pre').textContent()).toBe(brief);
  expect(await texts('#memory summary .clip')).toContain('Snapshot before compaction');
  expect(await texts('#why li .clip')).toEqual(['Finished by hook', 'Working by hook']);
  expect(await violations(page)).toEqual([]);

  await page.getByRole('link', { name: 'Earlier shop' }).click();
  await page.getByText('This is a past session').waitFor();
  expect(await prompts(page)).toEqual(['Earlier shop']);
});

test('hostile text is shown as text everywhere', async () => {
  const app = await testApp();
  await eventfulSession(app, HOSTILE);
  const page = await open(`${app.url}/agents/1`);
  await openEverything(page);
  expect(await page.locator('main :is(img, [onerror], [hx-get="/x"])').count()).toBe(0);
  expect(await page.locator('main').textContent()).not.toMatch(/[^\P{Cc}\n]|\p{Bidi_Control}/u);
  for (const selector of ['.turn-prompt', '.patch ins', '.call-error', '.turn > .prose', '.subagent .prose']) {
    expect(await page.locator(selector).textContent()).toContain(HOSTILE_AS_SHOWN);
  }
});

test('very long text stays within a laptop and a phone', async () => {
  const app = await testApp();
  await eventfulSession(app, VERY_LONG);
  const page = await open(`${app.url}/agents/1`);
  await openEverything(page);
  expect(await sidewaysOverflow(page)).toBe(0);
  await page.setViewportSize({ width: 390, height: 844 });
  expect(await sidewaysOverflow(page)).toBe(0);
  expect(await violations(page)).toEqual([]);
});

test('it stays current, and keeps open rows, whole outputs, focus and the selection', async () => {
  const app = await testApp();
  const stdout = Array.from({ length: 100 }, (_, line) => `line ${line}`).join('\n');
  await report(app, 'UserPromptSubmit', { prompt: 'First' });
  await reportCall(app, 'Bash', { command: 'make' }, { tool_response: { stdout } });
  const page = await open(`${app.url}/agents/1`, { timezoneId: 'Asia/Tokyo' });
  const row = page.locator('.call', { hasText: 'make' });
  await row.locator('summary').click();
  expect(await row.innerText()).not.toContain('line 99');
  await row.getByRole('button', { name: 'Show all' }).click();
  await row.getByText('line 99').waitFor();
  await row.locator('summary').focus();
  await page.locator('.turn-prompt p').evaluate((prompt) => getSelection().selectAllChildren(prompt));

  await report(app, 'Stop', { last_assistant_message: 'Built' });
  await report(app, 'UserPromptSubmit', { prompt: 'Second', prompt_id: 'second' });
  await report(app, 'PreToolUse', bash('sleep 9', { prompt_id: 'second' }));
  await page.locator('.call[data-status=running]').waitFor();

  expect(await prompts(page)).toEqual(['First', 'Second']);
  expect(await row.innerText()).toContain('line 99');
  expect(await page.evaluate(() => [document.activeElement.textContent, String(getSelection())])).toEqual([
    expect.stringContaining('make'),
    'First',
  ]);
  await expect.poll(() => page.locator('.turn-time').last().innerText()).toMatch(/^\d\d:\d\d:\d\d$/);

  await report(app, 'SessionEnd');
  await report(app, 'UserPromptSubmit', { session_id: 'next', prompt: 'After a clear' });
  await expect.poll(() => prompts(page)).toEqual(['After a clear']);
  expect(await textsOf(page, 'h1, #sessions a')).toEqual(['After a clear', 'First']);
});

test('an update asks only for the recent turns, unless an event was late, and earlier ones are a page away', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  for (let turn = 1; turn <= 22; turn++) {
    await report(app, 'UserPromptSubmit', { prompt: `Turn ${turn}`, prompt_id: `${turn}` });
    await clock.advance(1000);
  }
  const page = await open(`${app.url}/agents/1`);
  const updating = page.waitForResponse(/\/updates/);
  await reportCall(app, 'Read', { file_path: '/a' }, { prompt_id: '22' });
  expect((await (await updating).text()).match(/<article/g)).toHaveLength(2);
  await page.locator('.call').waitFor();
  expect(await prompts(page)).toHaveLength(20);

  const late = { session_id: 's', prompt_id: '5', last_assistant_message: 'A late reply' };
  const { at } = (await app.events({ type: 'UserPromptSubmit' })).find(({ data }) => data.prompt === 'Turn 5');
  await app.post('/hook/stop', late, { 'x-headspace-time': String(Date.parse(at)) });
  await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
  await page.locator('.turn', { hasText: 'Turn 5' }).getByText('A late reply').waitFor();

  await page.getByRole('link', { name: 'Earlier turns' }).click();
  await expect.poll(() => prompts(page)).toEqual(['Turn 1', 'Turn 2']);
  await page.getByRole('link', { name: 'Latest turns' }).click();
  await page.waitForURL('**/agents/1');
});

test('a request is answered there, with what was typed kept through an update', async () => {
  const app = await testApp();
  await report(app, 'PreToolUse', bash('make deploy', { tool_use_id: 'deploy' }));
  const request = await ask(app, bash('make deploy'));
  const outcome = request.outcome();
  const page = await open(await app.signInLink());
  await page.locator('[data-connection=open]').getByLabel('Reason to deny').fill('Not ');
  // Firefox shows a page before its scripts have come.
  await page.route('**/answers.js', async (route) => {
    await page.getByLabel('Reason to deny').fill('today');
    await route.continue();
  });
  await page.locator('.card-title a').click();
  await page.locator('[data-connection=open] .call[data-status=waiting]').waitFor();
  await reportCall(app, 'Grep', { pattern: 'x' }, { agent_id: 'helper' });
  await page.locator('.subagent .call').waitFor();
  await page.getByRole('button', { name: 'Deny' }).click();
  expect(await outcome).toEqual({ behavior: 'deny', message: 'Not today' });
  await page.locator('.turn-note', { hasText: 'Deny Bash: make deploy' }).waitFor();
});

test('an agent with no turns says so until it has one, and a wrong address says what is wrong', async () => {
  const app = await testApp();
  await report(app, 'SessionStart');
  const page = await open(`${app.url}/agents/1`);
  expect(await textsOf(page, '.empty h3')).toEqual(['No turns yet']);
  expect(await violations(page)).toEqual([]);
  await report(app, 'UserPromptSubmit', { prompt: 'Hello' });
  await expect.poll(() => textsOf(page, '.empty, .turn-prompt')).toEqual(['Hello']);

  for (const [path, status, message] of [
    ['/agents/2', 404, 'There is no agent 2.'],
    ['/agents/x', 400, 'Expected a'],
    ['/sessions/none', 404, 'There is no session none.'],
    ['/sessions/s?before=x', 400, 'Expected a'],
    ['/calls/1', 404, 'There is no tool call 1'],
  ]) {
    const response = await fetch(app.url + path);
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(message)]);
  }
});
