import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { agent } from '../../support/fleet.ts';
import { until } from '../../support/wait.ts';

/** Unlike fetch, it sends any Host, and leaves the body as it came. */
const get = (url: string, headers = {}) =>
  new Promise((resolve, reject) => {
    const asking = request(url, { headers, agent: false }, resolve).on('error', reject).end();
    onTestFinished(() => asking.destroy());
  });

async function follow(app) {
  const updates = [];
  let [rest, html] = ['', { fragments: {} }];
  (await get(`${app.url}/stream`)).setEncoding('utf8').on('data', (chunk) => {
    const messages = (rest + chunk).split('\n\n');
    rest = messages.pop();
    for (const message of messages) {
      const [, event] = /^event: (.*)/.exec(message) ?? [];
      const data = message.replace(/^event: .*\n|^data: /gm, '');
      const [, id, fragment] = /^<hx-partial hx-target="#(.*?)".*?>(.*)<\/hx-partial>$/s.exec(data) ?? [];
      if (event === undefined) Object.assign(html.fragments, id && { [id]: fragment });
      else if (event === 'rows') html.rows = data;
      else html = updates.push({ ...JSON.parse(data), ...html }) && { fragments: {} };
    }
  });
  await until(() => updates.length > 0, 'the first update');
  return updates;
}

const cardsIn = ({ fragments }) => Object.keys(fragments).filter((id) => id.startsWith('card-'));

test('a stream begins with what makes a page of the first release reload', async () => {
  const app = await testApp();
  const [chunk] = await once((await get(`${app.url}/stream`)).setEncoding('utf8'), 'data');
  expect(JSON.parse(/^data: (.*)\n\n/.exec(chunk)[1])).toEqual({ version: 'newer' });
});

test('a foreign Host or Origin, and JSON sent as text, are refused', async () => {
  const app = await testApp();
  for (const path of ['/', '/logging', '/logging/rows', '/logging/export', '/stream', '/sign-in']) {
    for (const headers of [{ host: 'other.example' }, { origin: 'http://other.example' }]) {
      const reply = await get(app.url + path, headers);
      expect([path, reply.statusCode, JSON.parse(await text(reply)).status]).toEqual([path, 403, 'error']);
    }
  }
  const upgrade = { connection: 'upgrade', upgrade: 'websocket', origin: 'http://other.example' };
  expect((await get(`${app.url}/ws/sessions`, upgrade)).statusCode).toBe(403);
  expect((await app.post('/seen', { cards: [] }, { origin: 'http://other.example' })).status).toBe(403);
  expect((await app.post('/seen', { cards: [] }, { 'content-type': 'text/plain' })).status).toBe(415);
});

test('when reading needs a token, only the sign-in page and the assets come without one', async () => {
  const app = await testApp({ env: { HEADSPACE_SERVER_REQUIRE_TOKEN: 'true' } });
  for (const path of ['/', '/logging', '/logging/rows', '/logging/rows/1', '/logging/export', '/stream'])
    expect([path, (await fetch(app.url + path)).status]).toEqual([path, 401]);
  expect((await app.post('/seen', { cards: [] })).status).toBe(401);
  const [sheet] = (await (await fetch(`${app.url}/sign-in`)).text()).match(/\/assets\/\w+\/app.css/);
  expect((await fetch(app.url + sheet)).status).toBe(200);
});

test('assets are compressed and kept for ever, and pages never', async () => {
  const app = await testApp();
  const page = await fetch(app.url);
  expect(page.headers.get('cache-control')).toBe('no-store');
  expect(page.headers.get('content-security-policy')).toMatch(/default-src 'none';script-src 'self';style-src 'self'/);
  const [sheet] = (await page.text()).match(/\/assets\/\w+\/app.css/);

  for (const encoding of ['br', 'gzip', 'identity']) {
    const reply = await fetch(app.url + sheet, { headers: { 'accept-encoding': encoding } });
    expect(reply.headers.get('content-encoding') ?? 'identity').toBe(encoding);
    expect(reply.headers.get('cache-control')).toContain('immutable');
    expect(await reply.text()).toContain('color-scheme: light dark');
  }
  for (const path of [
    '/assets/older/app.css',
    sheet.replace('app.css', 'none.css'),
    sheet.replace('app.css', 'styles'),
  ])
    expect([path, (await fetch(app.url + path)).status]).toEqual([path, 404]);
});

test('compression follows the weights in Accept-Encoding', async () => {
  const app = await testApp();
  const encodingFor = async (accepted: string) =>
    (await get(app.url, { 'accept-encoding': accepted })).headers['content-encoding'];
  expect(await encodingFor('gzip;q=1.0, br;q=0.9')).toBe('gzip');
  expect(await encodingFor('gzip;q=0.5, br')).toBe('br');
  expect(await encodingFor('gzip;q=0, br;q=0')).toBeUndefined();
});

test('a checkout that npm started is told its own commands', async () => {
  const app = await testApp({ env: { npm_lifecycle_event: 'start' } });
  expect(await (await fetch(app.url)).text()).toMatch(/npm run install-hooks.*node bin\/headspace.js open/s);
});

test('the stream begins with every card, and then carries only the one that changed', async () => {
  const app = await testApp();
  await agent(app, 'shop').prompt('Build the shop');
  await agent(app, 'blog').prompt('Build the blog');
  const updates = await follow(app);
  expect(updates[0]).toMatchObject({ first: true, board: { working: ['card-1', 'card-2'] }, alerts: [] });
  expect(cardsIn(updates[0])).toEqual(['card-1', 'card-2']);

  await agent(app, 'blog').call('Bash', { command: 'make blog' });
  const update = await until(() => updates.slice(1).find((it) => cardsIn(it).length > 0), 'the change');
  expect(cardsIn(update)).toEqual(['card-2']);
  expect(update).not.toHaveProperty('board');
  expect(update.rows).toMatch(/^<hx-partial hx-target="#rows".*Bash: make blog/s);
});

test('the 65th stream is refused until another closes', async () => {
  const app = await testApp();
  const open = () => get(`${app.url}/stream`);
  const streams = await Promise.all(Array.from({ length: 64 }, open));
  expect(streams.map(({ statusCode }) => statusCode)).toEqual(Array(64).fill(200));
  expect((await open()).statusCode).toBe(503);
  streams[0].destroy();
  await expect.poll(async () => (await open()).statusCode).toBe(200);
});

test('having seen one finish does not hide the next', async () => {
  const app = await testApp();
  const shop = agent(app, 'shop');
  const finish = async () => {
    await shop.prompt('Work');
    await shop.stop();
    return app.session('shop');
  };
  const groupAfterSeeing = async ({ agent_id, state_since }) => {
    await app.post('/seen', { cards: [{ agent_id, state_since }] });
    return (await (await fetch(app.url)).text()).match(/data-group="(\w+)"/)[1];
  };
  const [earlier, later] = [await finish(), await finish()];

  expect(await groupAfterSeeing(earlier)).toBe('finished');
  expect(await groupAfterSeeing(later)).toBe('idle');
  expect((await app.session('shop')).last_active_at).toBe(later.last_active_at);
});

test('the export has every matching event, across pages', async () => {
  const app = await testApp();
  await Promise.all(
    Array.from({ length: 250 }, (_, index) => agent(app, 'a').fire('Notification', { message: `${index}` })),
  );
  const exported = await (await fetch(`${app.url}/logging/export?type=Notification`)).text();

  const events = exported
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events).toHaveLength(250);
  expect(events.reverse()).toEqual(await app.events({ type: 'Notification' }));
});

test('no shape of a request keeps the board from being drawn', async () => {
  const app = await testApp();
  const field = fc.constantFrom('command', 'questions', 'plan', 'edits', 'content', 'file_path', 'message', 'toString');
  const odd = fc.oneof(fc.jsonValue(), fc.constantFrom(undefined, { toString: 1 }, 'constructor'));
  const question = fc.array(fc.record({ question: odd, options: fc.array(fc.oneof(odd, fc.record({ label: odd }))) }));
  const grant = fc.record({
    type: fc.constantFrom('addRules', 'addDirectories'),
    behavior: fc.constant('allow'),
    rules: fc.array(fc.record({ toolName: odd, ruleContent: odd })),
    directories: odd,
    destination: odd,
  });
  const requests = fc.record({
    tool_name: fc.constantFrom('Bash', 'AskUserQuestion', 'ExitPlanMode', 'MultiEdit', 'Write', 'mcp__a__b', undefined),
    tool_input: fc.oneof(odd, fc.dictionary(field, odd), fc.record({ questions: question })),
    permission_suggestions: fc.array(grant),
  });
  for (const [index, asked] of fc.sample(requests, { seed: 4, numRuns: 120 }).entries()) {
    const asker = agent(app, `s${index}`);
    await (index % 2 ? asker.fire('PermissionRequest', asked) : asker.ask(asked));
  }

  const html = await (await fetch(app.url)).text();
  expect(html.match(/data-request-id=/g).length).toBeGreaterThanOrEqual(120);
  expect(html).not.toMatch(/undefined|\[object|cannot show/);
});

test('a card that cannot be drawn says so, and the others are still shown', async () => {
  const app = await testApp();
  const { tracker, log } = app.parts;
  log.level = 'silent';
  await agent(app, 'broken').prompt('Build the shop');
  await agent(app, 'sound').prompt('Build the blog');
  await tracker.applyFacts(tracker.card(1), { kind: 'noted', notes: { prompts: [null] } });

  const [{ fragments }] = await follow(app);
  expect(fragments['card-1']).toMatch(/PROCESSING.*cannot show/s);
  expect(fragments['card-2']).toContain('Build the blog');
  expect(await (await fetch(app.url)).text()).toContain(fragments['card-1']);
});

test("the log marks a subagent's failure as it does the main agent's", async () => {
  const app = await testApp();
  for (const fields of [{}, { agent_id: 'helper', agent_type: 'Explore' }])
    await app.hook('StopFailure', { session_id: 'a', error: 'rate_limit', ...fields });
  const html = await (await fetch(`${app.url}/logging/rows`)).text();
  expect(html.match(/tone-\w+">StopFailure/g)).toEqual(Array(2).fill('tone-red">StopFailure'));
});

test('a range or a condition that an asset cannot meet is told as such', async () => {
  const app = await testApp();
  const statusWith = async (headers) => (await fetch(`${app.url}/icon-192.png`, { headers })).status;
  expect([await statusWith({ range: 'bytes=999999-' }), await statusWith({ 'if-match': '"other"' })]).toEqual([
    416, 412,
  ]);
});
