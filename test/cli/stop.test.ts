import { writeFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { processes } from '../../src/lib/processes.ts';
import { product } from '../support/product.ts';

test("after a crash, stop leaves alone the program that has the server's pid now", async () => {
  const headspace = product();
  await headspace.start();
  await headspace.stop('SIGKILL');
  const other = execa('sleep', ['600'], { reject: false });
  onTestFinished(() => other.kill());
  writeFileSync(headspace.user.paths.serverInfo, JSON.stringify({ pid: other.pid, url: headspace.url() }));

  expect(await headspace.run(['stop'])).toMatchObject({ exitCode: 0, all: 'Headspace is not running.' });
  expect(processes.isRunning(other.pid)).toBe(true);
});

test('stop ends a server that is suspended and cannot answer', async () => {
  const headspace = product();
  await headspace.start();
  process.kill(headspace.pid(), 'SIGSTOP');
  expect(await headspace.run(['stop'])).toMatchObject({ exitCode: 0, all: expect.stringMatching(/^Stopped/) });
  expect(processes.isRunning(headspace.pid())).toBe(false);
});
