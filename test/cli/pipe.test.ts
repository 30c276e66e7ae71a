import { once } from 'node:events';
import { expect, test } from 'vitest';
import { reported } from '../sdk/support.ts';
import { testApp } from '../support/app.ts';
import { product } from '../support/product.ts';

const STEP = '{"type":"tool_call","name":"Bash","input":{"command":"make"}}';

async function setUp() {
  const app = await testApp();
  const { run } = product(app.user);
  const pipe = (args, options = {}) => run(['pipe', '--session', 's', ...args], options);
  const working = () => expect.poll(() => app.session('s')).toMatchObject({ state: 'processing' });
  return { app, pipe, working };
}

test('stdin is read to its end: every event arrives in order, and all other bytes pass through', async () => {
  const { app, pipe } = await setUp();
  const binary = Buffer.from([0, 255, 0xc3, 27, 13, 10]);
  const names = Array.from({ length: 200 }, (_, index) => `tool${index}`);
  const steps = names.map((name) => JSON.stringify({ type: 'tool_call', name })).join('\n');

  const result = await pipe([], { input: Buffer.concat([binary, Buffer.from(steps)]), encoding: 'hex' });

  expect(result).toMatchObject({ exitCode: 0, stdout: binary.toString('hex'), stderr: '' });
  expect((await app.events({ type: 'PreToolUse' })).map(({ summary }) => summary)).toEqual(names);
  expect(await app.session('s')).toMatchObject({ state: 'ended', project: 'home', last_turn: { outcome: 'done' } });
});

test('a command keeps its arguments, stdin, stderr and exit code, and its last line counts', async () => {
  const { app, pipe } = await setUp();
  const script = `echo "$1 $2"; cat; echo oops >&2; printf %s '${STEP}'; exit 7`;

  const result = await pipe(['--', 'sh', '-c', script, 'sh', '--session', '$HOME *'], { input: 'typed\n' });

  expect(result).toMatchObject({ exitCode: 7, stdout: '--session $HOME *\ntyped', stderr: 'oops' });
  expect(await app.session('s')).toMatchObject({ state: 'ended', last_turn: { message: 'Exit code 7' } });
});

test('a signal goes on to the command, which may have last words and a code of its own', async () => {
  const { app, pipe, working } = await setUp();
  const script = `process.on('SIGTERM', () => { console.log('{"type":"file_written","path":"saved"}'); process.exit(5); });
    console.log('${STEP}'); setTimeout(() => {}, 60000);`;
  const running = pipe(['--', process.execPath, '-e', script]);
  await working();

  process.kill(running.pid, 'SIGTERM');

  expect((await running).exitCode).toBe(5);
  expect(await app.session('s')).toMatchObject({ state: 'ended', files_written: ['saved'] });
});

test('a command that a signal ends gives 128 plus its number, even if a child of it holds the output open', async () => {
  const { app, pipe, working } = await setUp();
  const script = `(for n in $(seq 600); do echo . || exit; sleep 0.1; done) 2>/dev/null & echo '${STEP}'; wait`;
  const running = pipe(['--', 'sh', '-c', script]);
  await working();

  process.kill(running.pid, 'SIGHUP');

  const { exitCode, stdout } = await running;
  expect(exitCode).toBe(129);
  expect(stdout.split('\n').length).toBeLessThan(600);
  expect(await app.session('s')).toMatchObject({ state: 'ended', last_turn: { message: 'Ended by SIGHUP' } });
});

test('Ctrl-C while stdin stays open ends the session as interrupted', async () => {
  const { app, pipe, working } = await setUp();
  const running = pipe([]);
  running.stdin.write(`${STEP}\n`);
  await working();

  process.kill(running.pid, 'SIGINT');

  expect((await running).exitCode).toBe(130);
  expect(await app.session('s')).toMatchObject({ state: 'ended', last_turn: { outcome: 'interrupted' } });
});

test('a reader that goes away ends the command, as in any pipeline, and the session with it', async () => {
  const { app, pipe } = await setUp();
  const running = pipe(['--', 'sh', '-c', `echo '${STEP}'; yes | head -c 1000000000`], { buffer: false, all: false });
  await once(running.stdout, 'data');
  running.stdout.destroy();

  expect((await running).exitCode).not.toBe(0);
  expect(await reported(app)).toContain('SessionEnd');
});

test('with no server the command still runs and keeps its code, and the loss is said on stderr', async () => {
  const result = await product().run(['pipe', '--', 'sh', '-c', `echo '${STEP}'; echo done`]);

  expect(result).toMatchObject({ exitCode: 0, stdout: 'done' });
  expect(result.stderr).toContain('headspace: Dropped 5 events: cannot reach Headspace');
});

test.each([
  [['--', 'no-such-agent'], 127, 'headspace: Cannot run "no-such-agent": no such command.'],
  [['--', '/'], 126, 'headspace: Cannot run "/": spawn / EACCES.'],
  [['--', ''], 1, 'command: expected a name after --, got ""'],
  [['--session', '../x'], 1, '--session: expected up to 200 letters, digits and _ . : @ -, got "../x"'],
])('pipe %j exits with %i and the cause', async (args, exitCode, stderr) => {
  expect(await product().run(['pipe', ...args], { input: '' })).toMatchObject({ exitCode, stderr });
});
