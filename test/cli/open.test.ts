import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { product } from '../support/product.ts';
import { until } from '../support/wait.ts';

const codeIn = (link: string) => new URL(link).hash.replace('#code=', '');

test('--print gives a link that signs one browser in, once', async () => {
  const app = await testApp();
  const { stdout: link } = await product(app.user).run(['open', '--print']);
  expect(link.startsWith(`${app.url}/`)).toBe(true);
  expect(link).not.toContain(app.token());
  expect((await app.post('/api/keys', { code: codeIn(link) })).status).toBe(200);
  expect((await app.post('/api/keys', { code: codeIn(link) })).ok).toBe(false);
});

test("the link is handed to the user's browser, and printed in case none appears", async () => {
  const { user } = await testApp();
  const [folder, opened] = [join(user.root, 'bin'), join(user.root, 'opened')];
  // macOS runs `open` from PATH, and xdg-open runs $BROWSER.
  const browser = join(folder, 'open');
  mkdirSync(folder);
  writeFileSync(browser, `#!/bin/sh\nprintf %s "$1" > '${opened}'\n`, { mode: 0o755 });
  const env = { BROWSER: browser, PATH: `${folder}:${user.env.PATH}` };
  const { stdout, exitCode } = await product(user).run(['open'], { env });
  const link = await until(() => existsSync(opened) && readFileSync(opened, 'utf8'), 'the browser');
  expect(exitCode).toBe(0);
  expect(stdout.split('\n').at(-1)).toBe(link);
});

test('with no server it fails, and says how to start one', async () => {
  const { exitCode, stderr } = await product().run(['open']);
  expect(exitCode).toBe(1);
  expect(stderr).toContain('headspace.js serve');
});
