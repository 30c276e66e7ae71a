import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { geminiPaths } from '../../../src/adapters/gemini/paths.ts';
import { product } from '../../support/product.ts';

function withSettings(text: string) {
  const { user, run } = product();
  const paths = geminiPaths(user.env);
  mkdirSync(paths.projects, { recursive: true });
  writeFileSync(paths.settingsFile, text);
  return { user, run, paths, settings: () => readFileSync(paths.settingsFile, 'utf8') };
}

test.each([
  ['around its members', '// Mine\n{\n  /* a } */ "ui": { "theme": "a//b" } // dark\n  // The end\n}\n'],
  [
    'among its hooks',
    '{\n\t"hooks": {\n\t\t// Audit\n\t\t"BeforeTool": [\n\t\t\t{ "hooks": [{ "type": "command", "command": "audit" }] } // keep\n\t\t]\n\t}\n}',
  ],
])('comments %s survive an install, and an uninstall gives the file back as it was', async (_, text) => {
  const { user, run, paths, settings } = withSettings(text);
  expect(await run(['install-hooks', '--cli', 'gemini'])).toMatchObject({ exitCode: 0 });
  const installed = settings();
  expect(installed).toContain('notify-headspace.sh');
  for (const comment of text.match(/\/\/ .*|\/\*.*\*\//g)) expect(installed).toContain(comment);
  expect(existsSync(user.paths.settingsFile)).toBe(false);
  await run(['install-hooks', '--cli', 'gemini']);
  expect(settings()).toBe(installed);
  await run(['uninstall-hooks', '--cli', 'gemini']);
  expect(settings()).toBe(text);
  expect(existsSync(paths.installedScript)).toBe(false);
});

test('settings that cannot be read are left alone, and a plain install only mentions Gemini CLI', async () => {
  const { run, paths, settings } = withSettings('{ "ui": ');
  expect(await run(['install-hooks', '--cli', 'gemini'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(paths.settingsFile),
  });
  expect((await run(['install-hooks'])).stdout).toContain('install-hooks --cli gemini');
  expect(settings()).toBe('{ "ui": ');
  expect((await run(['install-hooks', '--cli', 'codex'])).all).toMatch(/Codex needs no/);
});
