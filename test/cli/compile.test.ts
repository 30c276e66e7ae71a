import {
  appendFileSync,
  cpSync,
  mkdirSync,
  readdirSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import { product } from '../support/product.ts';
import { newUser } from '../support/user.ts';

/** A checkout of its own, with a cache of its own. */
function checkout() {
  const user = newUser();
  const root = join(user.root, 'checkout');
  for (const name of ['bin', 'config', 'src', 'package.json', 'package-lock.json'])
    cpSync(shippedFile(name), join(root, name), { recursive: true });
  mkdirSync(join(root, 'node_modules'));
  for (const name of readdirSync(shippedFile('node_modules')).filter((name) => !name.startsWith('.')))
    symlinkSync(shippedFile(`node_modules/${name}`), join(root, 'node_modules', name));
  const { run } = product(user, join(root, 'bin/headspace.js'));
  const start = async () => expect(await run(['--version'])).toMatchObject({ exitCode: 0, stderr: '' });
  return { user, root, start };
}

test("an editor's lock link changes nothing, and a changed lockfile compiles again beside the old copy", async () => {
  const { root, start } = checkout();
  const builds = () => readdirSync(join(root, 'node_modules/.cache/headspace'));
  await start();
  symlinkSync('user@host.1234', join(root, 'src/.#app.ts'));
  await start();
  expect(builds()).toHaveLength(1);
  utimesSync(join(root, 'node_modules/.cache/headspace', builds()[0]), 1, 1);
  appendFileSync(join(root, 'package-lock.json'), '\n');
  await start();
  expect(builds()).toHaveLength(2);
});

test("with a cache that cannot be written, it compiles once, into the user's own", async () => {
  const { user, root, start } = checkout();
  // Unlike a mode, this stops root too.
  writeFileSync(join(root, 'node_modules/.cache'), '');
  const cache = join(user.home, '.cache/headspace');
  const builds = () => [statSync(cache).mtimeMs, ...readdirSync(cache)];
  await start();
  const first = builds();
  await start();
  expect(first).toHaveLength(2);
  expect(builds()).toEqual(first);
});

test('bin/install-hooks.ts runs that command by itself', async () => {
  const user = newUser();
  const args = [shippedFile('bin/install-hooks.ts'), '--dry-run', '--claude-version', '2.1.358'];
  const { stdout } = await execa(shippedFile('node_modules/.bin/tsx'), args, { env: user.env, extendEnv: false });
  expect(stdout).toContain('This was a dry run');
});
