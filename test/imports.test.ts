import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shippedFile } from '../src/config/paths.ts';
import { newUser } from './support/user.ts';

const ORDER = 'cli app routes views features hooks polling adapters tracker store state config lib'.split(' ');
const filesIn = (layer: string) =>
  layer === 'app' ? ['app'] : ['x', 'sub/x', 'sub/deeper/x'].map((name) => `${layer}/${name}`);

test('the linter refuses every import that runs up the tree, from any depth, and none that runs down', async () => {
  const cases = ORDER.flatMap((from, index) =>
    ORDER.flatMap((to, other) =>
      other === index ? [] : filesIn(from).map((file) => [file, filesIn(to)[0], other < index]),
    ),
  ).filter(([file]) => file !== 'features/x');
  cases.push(
    ['adapters/sub/deeper/x', 'adapters/sub/hooks/x', false],
    ['features/rules/x', 'features/relay/x', true],
    ['views/x', 'state/working-state', true],
    ['sdk/modules/x', 'lib/x', true],
    ...['routes/x', 'views/x', 'features/rules/x', 'hooks/x', 'polling/x'].map((file) => [
      file,
      'adapters/claude/index',
      true,
    ]),
    ...['app', 'cli/x'].map((file) => [file, 'adapters/claude/index', false]),
  );
  const { root } = newUser();
  copyFileSync(shippedFile('biome.json'), join(root, 'biome.json'));
  const lines = new Map();
  for (const [file, to] of cases) {
    const path = relative(dirname(file), to).replace(/^(?!\.)/, './');
    lines.set(file, [...(lines.get(file) ?? []), { to, text: `import '${path}.ts';` }]);
  }
  for (const [file, imports] of lines) {
    mkdirSync(dirname(join(root, 'src', file)), { recursive: true });
    writeFileSync(join(root, 'src', `${file}.ts`), imports.map(({ text }) => text).join('\n'));
  }

  const flags = ['--vcs-enabled=false', '--reporter=github', '--max-diagnostics=none'];
  const { stdout } = await execa(shippedFile('node_modules/.bin/biome'), ['lint', ...flags, 'src'], {
    cwd: root,
    reject: false,
  });
  const refused = [...stdout.matchAll(/noRestrictedImports,file=.*?src\/(.*?)\.ts,line=(\d+)/g)].map(
    ([, file, line]) => `${file} → ${lines.get(file)[line - 1].to}`,
  );
  expect(new Set(refused)).toEqual(
    new Set(cases.flatMap(([file, to, isRefused]) => (isRefused ? `${file} → ${to}` : []))),
  );
});
