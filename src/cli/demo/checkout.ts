// A small repository in the demo's home, with a commit and some uncommitted work on a branch.

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../../config/paths.ts';
import { Git } from '../../lib/git.ts';
import type { Role } from './cast.ts';

const GUIDE = `# Quick start

Install the command:

    npm install -g shop

Run \`shop init --config shop.yml\`.

Then start the server with \`shop serve\`.
`;

const INIT = `import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';

/** Sets a shop up in the present folder. */
export async function init(options: { config: string }): Promise<Shop> {
  const settings = parse(await readFile(options.config, 'utf8'));
  return createShop(settings, { timeout: 30 });
}
`;

const ON_THE_BRANCH = {
  'docs/quick-start.md': GUIDE.replace(' --config shop.yml`.', '`. It writes `shop.yml` for you.'),
};
const UNCOMMITTED = {
  'src/init.ts': INIT.replace('readFile }', 'readFile, writeFile }')
    .replace('options: { config: string }', "{ config = 'shop.yml' } = {}")
    .replace(
      '  const settings',
      "  await writeFile(config, DEFAULTS, { flag: 'wx' }).catch(() => {});\n  const settings",
    )
    .replace('options.config', 'config'),
  'src/defaults.ts': 'export const DEFAULTS = `name: My shop\ncurrency: EUR\n`;\n',
};

export const checkoutFolder = (env: Environment, project: string): string => join(env.HOME ?? '', 'code', project);

export async function makeCheckout(env: Environment, { project, branch }: Role): Promise<void> {
  const git = new Git(checkoutFolder(env, project), { ...env, GIT_CONFIG_NOSYSTEM: '1' });
  function write(files: Record<string, string>): void {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(git.folder, name)), { recursive: true });
      writeFileSync(join(git.folder, name), text);
    }
  }
  async function commit(message: string): Promise<void> {
    await git.run(['add', '--all']);
    await git.run(['-c', 'user.name=demo', '-c', 'user.email=demo@example.com', 'commit', '--message', message]);
  }

  write({ 'docs/quick-start.md': GUIDE, 'src/init.ts': INIT });
  await git.run(['init', '--initial-branch', 'main']);
  await commit('Add the quick start');
  await git.run(['checkout', '-b', branch]);
  write(ON_THE_BRANCH);
  await commit('Shorten the quick start');
  write(UNCOMMITTED);
}
