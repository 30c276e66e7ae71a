import { cpSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import { useBrowser } from '../support/browser.ts';
import { fireHook, SILENT } from '../support/hooks.ts';
import { product } from '../support/product.ts';
import { newUser, type User } from '../support/user.ts';

const openPage = useBrowser();
const ROOT = shippedFile('');

// npm alone runs with the real environment, for its registry and its cache.
const npm = (...args: string[]) => execa('npm', args, { cwd: ROOT, env: { npm_config_allow_git: 'all' } });

/** A repository of the files as they are now, committed or not. */
async function gitUrl(user: User) {
  const folder = join(user.root, 'repository');
  cpSync(ROOT, folder, { recursive: true, filter: (path) => !['node_modules', '.git'].includes(basename(path)) });
  const git = execa({ cwd: folder, env: user.env, extendEnv: false });
  await git`git init -q`;
  await git`git add -A`;
  await git`git -c user.name=test -c user.email=test@example.com commit -qm test`;
  return `git+${pathToFileURL(folder)}`;
}

test('a git URL gives the same files as the tarball', { timeout: 600_000 }, async () => {
  const filesOf = async (source: string) =>
    JSON.parse((await npm('pack', '--dry-run', '--json', source)).stdout)[0].files.map(({ path }) => path);
  expect(await filesOf(await gitUrl(newUser()))).toEqual(await filesOf('.'));
});

test('a git URL installs globally, and its command hooks, serves and shows an event', {
  timeout: 600_000,
}, async () => {
  const user = newUser();
  const prefix = join(user.root, 'prefix');
  await npm(
    'install',
    '--global',
    '--prefix',
    prefix,
    '--prefer-offline',
    '--no-audit',
    '--no-fund',
    await gitUrl(user),
  );
  const command = join(prefix, 'bin', 'headspace');
  expect(realpathSync(command)).toBe(join(prefix, 'lib/node_modules/headspace/bin/headspace.js'));
  await execa(command, ['install-hooks', '--claude-version', '2.1.358'], { env: user.env, extendEnv: false });

  const headspace = product(user, command);
  await headspace.start();
  const page = await openPage(headspace.url());
  expect(await fireHook(user, 'UserPromptSubmit', { prompt: 'Build the shop' })).toMatchObject(SILENT);
  // The card comes over the stream, so the page's scripts were shipped too.
  await page.locator('[data-session-id="a"][data-state="processing"]', { hasText: 'Build the shop' }).waitFor();
  expect(await headspace.run(['doctor'])).toMatchObject({ exitCode: 0 });

  // After a run under sudo, other users must be able to enter what it compiled.
  const cache = join(prefix, 'lib/node_modules/headspace/node_modules/.cache/headspace');
  const compiled = join(cache, readdirSync(cache)[0]);
  expect(statSync(compiled).mode & 0o004).toBe(statSync(join(compiled, 'main.mjs')).mode & 0o004);
});
