import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CATALOGUE } from '../../src/adapters/claude/hooks/catalogue.ts';
import { testApp } from '../support/app.ts';
import { product } from '../support/product.ts';
import { JSON_TYPE, send } from '../support/request.ts';

const MEGABYTE = 1024 * 1024;
const VALID = '{"session_id":"s"}';
const nested = (levels: number) => `{"session_id":"s","x":${'['.repeat(levels - 1)}${']'.repeat(levels - 1)}}`;
const post = (url: string, body: string, headers = {}) => send(url, { body, headers: { ...JSON_TYPE, ...headers } });

test('bad input gets a 4xx that names the cause, and changes nothing', async () => {
  const app = await testApp();
  const cases: [path: string, body: string, status: number, message: string, headers?: object][] = [
    ['/hook/stop', '', 400, 'body: expected a JSON object'],
    ['/hook/stop', 'null', 400, 'body: expected a JSON object'],
    ['/hook/stop', `[${VALID}]`, 400, 'body: expected a JSON object'],
    ['/hook/stop', '{"session_id":"s', 400, 'body: expected valid JSON'],
    ['/hook/stop', VALID + VALID, 400, 'body: expected valid JSON'],
    ['/hook/stop', '{}', 400, 'session_id: expected a string'],
    ...['{}', '7', '""', '"../x"', '"a b"', '"a\\n"', '"a\\u0000"', `"${'a'.repeat(201)}"`].map((id) => [
      '/hook/stop',
      `{"session_id":${id}}`,
      400,
      'session_id: expected a string',
    ]),
    ['/hook/stop', '{"session_id":"s","cwd":7}', 400, 'cwd: expected a path as a string, got 7'],
    ['/hook/stop', '{"session_id":"s","transcript_path":[]}', 400, 'transcript_path: expected a path'],
    ['/hook/stop', nested(201), 400, 'at most 200 levels deep'],
    ['/hook/stop', VALID, 415, 'Content-Type: expected application/json', { 'content-type': 'text/plain' }],
    ['/hook/stop', VALID, 415, 'Content-Type', { 'content-type': 'application/x-www-form-urlencoded' }],
    ['/hook/stop', VALID, 400, 'expected milliseconds', { 'x-headspace-time': 'noon' }],
    ['/hooks', VALID, 400, "hook_event_name: expected an event's name"],
    ['/hook/stopp', VALID, 404, 'There is no POST /hook/stopp'],
    ['/hook/%E0%A4%A', VALID, 400, 'not a valid url'],
  ];

  for (const [path, body, status, message, headers] of cases) {
    expect(await post(app.url + path, body, headers), body).toMatchObject({
      status,
      body: { status: 'error', message: expect.stringContaining(message) },
    });
  }

  expect(await app.agents()).toEqual([]);
  expect(await app.events()).toEqual([]);
  expect(await app.get('/hook/status')).toMatchObject({ events_received: 0, mode: 'polling_fallback' });
});

test('a body is taken with a BOM, a charset, or keys that mean something to JavaScript', async () => {
  const app = await testApp();
  const body = '\ufeff{"session_id":"__proto__","__proto__":{"cwd":"/x"},"constructor":{"prototype":1}}\r\n';

  const reply = await post(`${app.url}/hook/stop`, body, { 'content-type': 'Application/JSON; charset=utf-8' });

  expect(reply.status).toBe(200);
  expect(await app.session('__proto__')).toMatchObject({ state: 'idle', cwd: null });
  expect(JSON.stringify((await app.events({ type: 'Stop' }))[0].data)).toBe(body.trim());
});

test('an event that is not known is logged, and changes no state', async () => {
  const app = await testApp();
  await app.hook('UserPromptSubmit', { session_id: 's' });
  const before = await app.agents();

  for (const session_id of ['s', 'new'])
    expect(await app.hook('Teleport', { session_id })).toMatchObject({ status: 'ok' });

  expect(await app.agents()).toEqual(before);
  expect(await app.events({ type: 'Teleport' })).toHaveLength(2);
});

test("a reported event cannot pass for one of Headspace's own", async () => {
  const app = await testApp();
  for (const type of ['StateChange', 'Action']) {
    const reply = await app.post('/hooks', { session_id: 's', hook_event_name: type });
    expect(reply.status).toBe(400);
  }
  expect(await app.events()).toEqual([]);
});

describe('limits', () => {
  test('200 levels are taken, and brackets in a string are no levels', async () => {
    const app = await testApp();
    for (const body of [nested(200), JSON.stringify({ session_id: 's', a: '\\', b: `"${'['.repeat(300)}` })])
      expect((await post(`${app.url}/hook/pre-tool-use`, body)).status).toBe(200);
    expect(await app.events({ type: 'PreToolUse' })).toHaveLength(2);
  });

  test('a server with a heap of 256 MB takes or refuses any body up to 32 MB, and lives', async () => {
    const headspace = product();
    await headspace.start({ NODE_OPTIONS: '--max-old-space-size=256' });
    const url = `${headspace.url()}/hook/post-tool-use`;
    /** Exactly 32 MB, with as many of `unit` as fit. */
    const filled = (open, unit, close) => {
      const head = `{"session_id":"s","tool_response":${open}`;
      const room = 32 * MEGABYTE - head.length - close.length - 1;
      const size = Buffer.byteLength(unit);
      return `${head}${unit.repeat(Math.floor(room / size))}${close}}${' '.repeat(room % size)}`;
    };

    expect((await post(url, filled('"', 'x', '"'))).status).toBe(200);
    expect((await post(url, filled('"', '語', '"'))).status).toBe(200);
    expect((await post(url, filled('[', `"${'x'.repeat(1000)}",`, '0]'))).status).toBe(200);
    expect((await post(url, filled('', '[', ''))).body.message).toContain('200 levels');
    expect((await post(url, filled('[', '{},', '0]'))).body.message).toContain('values');
    const keys = Array.from({ length: 999_000 }, (_, index) => `"key${index}":0`);
    expect((await post(url, `{"session_id":"s","tool_response":{${keys}}}`)).status).toBe(200);
    expect(await post(url, '', { 'content-length': String(32 * MEGABYTE + 1) })).toMatchObject({
      status: 413,
      body: { message: 'body: expected at most 32 MB' },
    });
    expect(await headspace.hook('Stop', { session_id: 's' })).toMatchObject({ status: 'ok' });
  });
});

test('no JSON makes a hook route fail, nor what later shows it', async () => {
  const app = await testApp();
  const FIELDS =
    `prompt prompt_id source reason error error_details message notification_type title trigger model tool_name
    tool_use_id agent_id agent_type agent_transcript_path last_assistant_message stop_hook_active task_id task_subject new_cwd
    tmux_pane session_title mcp_server_name permission_mode duration_ms tool_input tool_response tool_calls background_tasks
    permission_suggestions context_window context_window_size command file_path questions question options label plan
    todos content status task taskId id type agentId old_string new_string edits rules toString`.split(/\s+/);
  const WORDS =
    `Bash Write Edit Agent AskUserQuestion ExitPlanMode TodoWrite TaskCreate TaskUpdate compact resume clear manual
    permission_prompt elicitation_dialog running async_launched addRules <task-notification> __proto__ constructor`.split(
      /\s+/,
    );
  const leaf = fc.oneof(
    fc.constantFrom(...WORDS),
    fc.constantFrom('', '\0', '\ud800', 1e308, -1),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const fields = (value) => fc.dictionary(fc.constantFrom(...FIELDS), value, { maxKeys: 30, size: 'max' });
  const inner = fc.oneof(leaf, leaf, fields(leaf), fc.array(fields(leaf), { maxLength: 2 }));
  const shaped = fc.record(
    { tool_name: fc.constantFrom(...WORDS.slice(0, 9)), tool_input: fields(inner) },
    { requiredKeys: [] },
  );
  const payload = fc
    .tuple(fields(inner), shaped, fc.constantFrom('a', 'b', 'c'))
    .map(([any, call, session_id]) => ({ ...any, ...call, session_id }));

  for (const [seed, { name, slug }] of [...CATALOGUE, { name: 'Teleport' }].entries()) {
    const property = fc.asyncProperty(payload, fc.jsonValue(), async (event, anything) => {
      const path = slug ? `/hook/${slug}` : '/hooks';
      expect((await app.act(path, { ...event, hook_event_name: name })).status).toBe(200);
      expect((await app.act(path, anything)).status).toBe(400);
    });
    await fc.assert(property, { seed, numRuns: 15 });
    const pages = ['/api/agents', '/api/events?limit=20', '/', '/logging', '/agents/1'];
    for (const path of pages) expect((await send(app.url + path)).status, `${path} after ${name}`).toBeLessThan(500);
  }
  expect(await app.agents()).toHaveLength(3);
});
