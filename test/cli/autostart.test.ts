import * as fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { boundedLogFile } from '../../src/cli/server-log.ts';
import { readServerInfo } from '../../src/config/server-info.ts';
import { processes } from '../../src/lib/processes.ts';
import { clientFor } from '../support/client.ts';
import { addProgram, commandFor, fireHook, installHooks, SILENT } from '../support/hooks.ts';
import { product } from '../support/product.ts';
import { stranger } from '../support/stranger.ts';
import { newUser, type User } from '../support/user.ts';
import { until } from '../support/wait.ts';

const AUTOSTART = { claudeVersion: '2.1.358', autostart: true };
const logOf = (user: User) => fs.readFileSync(join(user.paths.home, 'server.log'), { encoding: 'utf8', flag: 'a+' });
const isStarting = (user: User) => fs.existsSync(join(user.paths.home, 'starting'));
const ps = async (...args: string[]) => (await execa('ps', args)).stdout;
const environmentOf = (pid: number) =>
  process.platform === 'linux' ? fs.readFileSync(`/proc/${pid}/environ`, 'utf8') : ps('eww', '-p', `${pid}`);

test('ten sessions that start together start one server, detached and with a clean environment; stop ends it', async () => {
  const user = newUser();
  expect(await installHooks(user, AUTOSTART)).toContain('Autostart is on');
  const { run } = product(user);
  onTestFinished(() => run(['stop']));
  const env = { ANTHROPIC_API_KEY: 'secret', TMUX: '/tmp/secret,1,0', NODE_OPTIONS: '--require=secret', DISPLAY: ':9' };
  const ids = Array.from({ length: 10 }, (_, index) => `s${index}`);
  const hooks = await Promise.all(ids.map((id) => fireHook(user, 'SessionStart', { session_id: id }, { env })));
  expect(hooks).toMatchObject(ids.map(() => SILENT));

  const { pid, url } = await until(() => !isStarting(user) && readServerInfo(user.paths), 'the server', 90_000);
  await expect.poll(async () => (await clientFor(user.paths, () => url).agents()).length).toBe(10);
  await expect
    .poll(async () => (await ps('-Aww', '-o', 'args=')).split(`--log-file ${user.paths.home}`))
    .toHaveLength(2);
  expect(Number(await ps('-o', 'pgid=', '-p', `${pid}`))).toBe(pid);
  expect(await environmentOf(pid)).toContain('DISPLAY=:9');
  expect(await environmentOf(pid)).not.toContain('secret');
  expect(logOf(user)).toContain('"event":"SessionStart"');
  expect(logOf(user)).not.toContain('sign-in');

  expect(await run(['stop'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining(`Stopped Headspace at ${url}`),
  });
  expect(processes.isRunning(pid)).toBe(false);
});

test('what a server that froze and was killed leaves behind stops no start, and one that fails says why', async () => {
  const user = newUser();
  await installHooks(user, AUTOSTART);
  const crashed = product(user);
  await crashed.start();
  process.kill(crashed.pid(), 'SIGSTOP');
  await fireHook(user, 'UserPromptSubmit', { session_id: 'unanswered' });
  process.kill(crashed.pid(), 'SIGKILL');
  await crashed.stop('SIGKILL');
  fs.writeFileSync(join(user.paths.home, 'starting'), '');
  fs.utimesSync(join(user.paths.home, 'starting'), 1, 1);
  const { port } = await stranger((_, response) => response.end());

  expect(await fireHook(user, 'SessionStart', {}, { env: { HEADSPACE_SERVER_PORT: `${port}` } })).toMatchObject(SILENT);
  await until(() => logOf(user).includes('the port is already in use') && !isStarting(user), 'the failure', 90_000);
  await crashed.start();
  expect(await crashed.session('a')).toMatchObject({ state: 'idle' });
});

test.each(['dash', 'bash'])('under %s, the hook does not wait for the start', async (shell) => {
  const user = newUser();
  await installHooks(user, AUTOSTART);
  // With the Node that it was installed by gone, the script uses the one on PATH: here, one that takes its time.
  const script = fs.readFileSync(user.paths.installedScript, 'utf8');
  fs.writeFileSync(user.paths.installedScript, script.replace(process.execPath, '/gone'));
  addProgram(user, 'node', 'echo $$ >pid; exec sleep 200');
  const options = { input: '{}', env: user.env, extendEnv: false };
  expect(await execa(shell, ['-c', commandFor(user, 'SessionStart')], options)).toMatchObject(SILENT);
  const pid = await until(() => Number(fs.readFileSync(join(user.paths.home, 'pid'), { flag: 'a+' })), 'the start');
  expect(process.kill(pid)).toBe(true);
});

test('installing without the flag turns autostart off, and says so', async () => {
  const user = newUser();
  await installHooks(user, AUTOSTART);
  expect(await installHooks(user)).toContain('Autostart is now off');
  expect(fs.readFileSync(user.paths.installedScript, 'utf8')).not.toContain('autostart.js');
});

test('the log keeps its newest lines, in two files of bounded size', () => {
  const file = join(newUser().root, 'server.log');
  fs.writeFileSync(file, 'x'.repeat(200));
  const log = boundedLogFile(file, 100);
  expect(fs.statSync(file).size).toBe(0);
  const lines = Array.from({ length: 25 }, (_, index) => `${index}\n`.padStart(10));
  for (const line of lines) log.write(line);
  expect(fs.readFileSync(`${file}.1`, 'utf8')).toBe(lines.slice(10, 20).join(''));
  expect(fs.readFileSync(file, 'utf8')).toBe(lines.slice(20).join(''));
});
