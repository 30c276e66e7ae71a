import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createPipe } from '../../src/sdk/index.js';
import { testApp } from '../support/app.ts';
import { newUser } from '../support/user.ts';
import { delivery, fakeServer, reported } from './support.ts';

const line = (value) => `${JSON.stringify(value)}\n`;
const toolCall = (name, input?, extra = {}) => line({ type: 'tool_call', name, input, ...extra });
const fileWritten = (path) => line({ type: 'file_written', path });
const printed = (id, hook_event_name, fields = {}) =>
  line({ headspace: { id, at: Date.now() }, session_id: 's', hook_event_name, ...fields });

function pipeFor(user, extra = {}) {
  const chunks = [];
  const options = delivery(user, { session: 's', cwd: '/work/shop', output: (bytes) => chunks.push(bytes), ...extra });
  return { ...createPipe(options), complaints: options.complaints, output: () => Buffer.concat(chunks) };
}

describe('the short forms', () => {
  test('show each tool as it runs, and leave the steps and the files in history', async () => {
    const app = await testApp();
    const pipe = pipeFor(app.user);
    const running = async () => (await app.session('s')).running_tools?.map(({ name, summary }) => [name, summary]);

    await pipe.write(toolCall('Bash', { command: 'make' }));
    await expect.poll(running).toEqual([['Bash', 'make']]);
    await pipe.write(fileWritten('/work/shop/a.out'));
    await expect.poll(() => app.session('s')).toMatchObject({ files_written: ['/work/shop/a.out'] });
    expect(await running()).toEqual([['Bash', 'make']]);
    await pipe.write(toolCall('search', 'red shoes'));
    await expect.poll(running).toEqual([['search', 'red shoes']]);
    await pipe.write(toolCall('Write', { file_path: '/work/shop/b.js' }) + fileWritten('/work/shop/b.js'));
    await pipe.close({ exitCode: 0 });

    expect(await app.session('s')).toMatchObject({
      state: 'ended',
      project: 'shop',
      last_turn: { outcome: 'done' },
      files_written: ['/work/shop/a.out', '/work/shop/b.js'],
    });
    expect((await app.events({ type: 'PostToolUse' })).map(({ summary }) => summary)).toEqual([
      'Write: /work/shop/a.out',
      'Bash: make',
      'search: red shoes',
      'Write: /work/shop/b.js',
    ]);
    expect(pipe.output()).toHaveLength(0);
  });

  test.each([
    [{ exitCode: 3 }, 'error', 'Exit code 3'],
    [{ signal: 'SIGKILL' }, 'error', 'Ended by SIGKILL'],
    [{ signal: 'SIGINT' }, 'interrupted', 'Ended by SIGINT'],
    [{ error: new Error('The sandbox timed out') }, 'error', 'The sandbox timed out'],
  ])('that end in %j fail their running step, and claim no file for it', async (ending, outcome, message) => {
    const app = await testApp();
    const pipe = pipeFor(app.user);
    await pipe.write(toolCall('Write', { file_path: 'a.js' }));
    await pipe.close(ending);

    expect(await app.session('s')).toMatchObject({
      state: 'ended',
      last_turn: { outcome, message },
      files_written: [],
    });
    expect(await reported(app)).toContain('PostToolUseFailure');
  });

  test('get a new session for each pipe, unless they name their own', async () => {
    const app = await testApp();
    for (const extra of [{}, {}, { session_id: 'own' }]) {
      const pipe = pipeFor(app.user, { session: undefined });
      await pipe.write(toolCall('Read', undefined, extra));
      await pipe.close();
    }
    const ids = (await app.events({ type: 'SessionStart' })).map(({ session_id }) => session_id);
    expect(new Set(ids).size).toBe(3);
    expect(ids).toContain('own');
  });

  test('that lack their field are passed on and complained of', async () => {
    const pipe = pipeFor(newUser());
    const lines = toolCall(7) + fileWritten('');
    await pipe.write(lines);

    expect(await pipe.close()).toEqual({ dropped: 2 });
    expect(String(pipe.output())).toBe(lines);
    expect(pipe.complaints).toEqual([expect.stringContaining('"name"'), expect.stringContaining('"path"')]);
  });
});

describe("a reporter's lines", () => {
  test('count once when the same log is read twice', async () => {
    const app = await testApp();
    const log = printed('1', 'UserPromptSubmit') + printed('2', 'Stop') + printed('3', 'SessionEnd');
    for (const pipe of [pipeFor(app.user), pipeFor(app.user)]) {
      await pipe.write(log);
      await pipe.close();
    }
    expect(await reported(app)).toEqual(['SessionStart', 'UserPromptSubmit', 'Stop', 'SessionEnd']);
  });

  test.each(['Thinking…', '{"half": ', '{', '{"headspace"'])('are found behind %j with no newline', async (text) => {
    const { url, posts } = await fakeServer();
    const pipe = pipeFor(newUser(), { url });
    await pipe.write(`${text}${printed('1', 'Stop', { nested: { headspace: {} } })} and more\n`);
    await pipe.close();

    expect(posts.map(({ body }) => body.hook_event_name)).toEqual(['Stop']);
    expect(String(pipe.output())).toBe(`${text} and more\n`);
  });

  test('that were cut short are passed on and complained of, and the session still ends', async () => {
    const app = await testApp();
    const pipe = pipeFor(app.user);
    const half = printed('2', 'Stop').slice(0, -9);
    await pipe.write(printed('1', 'UserPromptSubmit') + half);

    expect(await pipe.close({ signal: 'SIGKILL' })).toEqual({ dropped: 1 });
    expect(String(pipe.output())).toBe(half);
    expect(await app.session('s')).toMatchObject({ state: 'ended', last_turn: { outcome: 'error' } });
  });
});

test.each([
  ['byte', (text) => [...Buffer.from(text)].map((byte) => Uint8Array.of(byte))],
  ['half of a character', (text) => text.split('')],
])('chunks of one %s lose nothing, with a BOM, CRLF and no last newline', async (_unit, cut) => {
  const { url, posts } = await fakeServer();
  const pipe = pipeFor(newUser(), { url });
  const text = `\ufeff${toolCall('Bash', 'é 🦆 \u2028').trim()}\r\nplain 🦆\r\n${toolCall('Last', '終').trim()}`;

  for (const chunk of cut(text)) void pipe.write(chunk);
  await pipe.close();

  const started = posts.filter(({ body }) => body.hook_event_name === 'PreToolUse');
  expect(started.map(({ body }) => body.tool_input.description)).toEqual(['é 🦆 \u2028', '終']);
  expect(String(pipe.output())).toBe('plain 🦆\r\n');
});

test('a prompt or a progress bar is passed on before its line ends', async () => {
  const pipe = pipeFor(newUser());
  await pipe.write('Go on? {y/n} ');
  expect(String(pipe.output())).toBe('Go on? {y/n} ');
});

test('a line with no end is not held without bound', async () => {
  const pipe = pipeFor(newUser());
  const megabyte = Buffer.alloc(1024 * 1024, 'x');
  await pipe.write('{');
  for (let count = 0; count < 33; count++) await pipe.write(megabyte);

  expect(pipe.output().length).toBe(33 * megabyte.length + 1);
  expect(pipe.complaints).toEqual([expect.stringContaining('more than 32 MB')]);
});

test('an awaited source that outruns the server is held back, so that nothing is dropped', async () => {
  const { url, posts } = await fakeServer();
  const pipe = pipeFor(newUser(), { url });
  const large = line({ hook_event_name: 'PostToolUse', tool_response: 'x'.repeat(5 * 1024 * 1024) });
  for (let count = 0; count < 14; count++) await pipe.write(large);

  expect(await pipe.close()).toEqual({ dropped: 0 });
  expect(posts).toHaveLength(14);
});

test('an output that throws is complained of, and events are still reported', async () => {
  const app = await testApp();
  const pipe = pipeFor(app.user, { output: () => Promise.reject(new Error('closed')) });
  await pipe.write(`text\n${toolCall('Read')}`);
  await pipe.close();

  expect(pipe.complaints).toEqual(['Cannot pass output on: closed.']);
  expect(await reported(app)).toContain('PreToolUse');
});

test('any other bytes come out as they went in, and each event among them is reported, wherever chunks are cut', async () => {
  const { url, posts } = await fakeServer();
  const user = newUser();
  const nearMisses = [
    '\n',
    '\r\n',
    '{',
    '}',
    '\ufeff{',
    '{"headspace":{',
    '{"type":"tool_call"',
    '{"a":1}\n',
    'null\n',
  ];
  const noise = fc.oneof(fc.uint8Array(), fc.constantFrom(...nearMisses).map(Buffer.from));
  const event = fc.record({ message: fc.string({ unit: 'binary' }), isMarked: fc.boolean() });
  const cuts = fc.array(fc.integer({ min: 1, max: 80 }), { minLength: 1 });

  const property = fc.asyncProperty(
    fc.array(fc.oneof(noise, noise, event), { maxLength: 25, size: 'max' }),
    cuts,
    async (parts, sizes) => {
      // An unmarked event needs a line of its own.
      const lead = (part) => Buffer.from(part instanceof Uint8Array ? part : part.isMarked ? '' : '.\n');
      const lineOf = ({ message, isMarked }) =>
        isMarked ? printed('1', 'Stop', { message }) : line({ hook_event_name: 'Stop', message });
      const events = parts.filter((part) => !(part instanceof Uint8Array));
      const input = Buffer.concat(
        parts.flatMap((part) => [lead(part), Buffer.from(events.includes(part) ? lineOf(part) : '')]),
      );
      const pipe = pipeFor(user, { url });
      posts.length = 0;

      for (let start = 0, index = 0; start < input.length; index++) {
        const end = start + sizes[index % sizes.length];
        await pipe.write(input.subarray(start, end));
        start = end;
      }
      await pipe.close();

      expect(pipe.output().toString('hex')).toBe(Buffer.concat(parts.map(lead)).toString('hex'));
      expect(posts.map(({ body }) => body.message)).toEqual(events.map(({ message }) => message));
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 300 });
});
