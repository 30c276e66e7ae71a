import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkMod } from '../../../../src/adapters/claude/install/mod.ts';
import { uninstallHooks } from '../../../../src/cli/install-hooks.ts';
import { installHooks } from '../../../support/hooks.ts';
import { newUser } from '../../../support/user.ts';

const codeOf = (user) => join(user.paths.mod, 'hooks/register.js');
const findings = (user, mod = true) => checkMod(user.paths, user.env, { version: '2.1.358', mod });

test('the mod is installed, checked, and removed without a trace', async () => {
  const user = newUser();
  expect(findings(user)).toMatchObject([{ level: 'warning', text: expect.stringContaining('There is no mod') }]);
  expect(await installHooks(user, { claudeVersion: '2.1.358', dryRun: true })).toContain('Would write a mod');
  expect(readdirSync(user.paths.claude)).toEqual([]);

  expect(await installHooks(user)).toContain(`Wrote a mod to ${user.paths.mod}`);
  expect(findings(user)).toMatchObject([{ level: 'ok' }]);
  expect(readFileSync(codeOf(user), 'utf8')).not.toContain(user.home);
  writeFileSync(codeOf(user), '');
  expect(findings(user)).toMatchObject([{ level: 'warning', text: expect.stringContaining('outdated') }]);

  await uninstallHooks({}, user.env, () => {});
  expect(existsSync(join(user.paths.claude, 'skills'))).toBe(false);
});

test('a version with no mods gets none, and the setting takes it out', async () => {
  const user = newUser();
  expect(await installHooks(user, { claudeVersion: '2.1.112' })).toContain('has mods from 2.1.287');
  expect(existsSync(user.paths.mod)).toBe(false);
  await installHooks(user);
  writeFileSync(user.paths.config, 'hooks:\n  mod: false\n');
  expect(findings(user, false)).toMatchObject([{ level: 'warning' }]);
  expect(await installHooks(user)).toContain('Removed the mod');
  expect(existsSync(user.paths.mod)).toBe(false);
});

test("a skill of the user's own with that name is left alone", async () => {
  const user = newUser();
  mkdirSync(user.paths.mod, { recursive: true });
  writeFileSync(join(user.paths.mod, 'SKILL.md'), 'Mine');
  expect(await installHooks(user)).toContain("is not Headspace's");
  await uninstallHooks({}, user.env, () => {});
  expect(readdirSync(user.paths.mod)).toEqual(['SKILL.md']);
});

test('a home that is not the usual one is written into it as text', async () => {
  const user = newUser();
  user.env.HEADSPACE_HOME = join(user.root, `it's "$&"`);
  await installHooks(user);
  expect(readFileSync(codeOf(user), 'utf8')).toContain(`const HOME = ${JSON.stringify(user.env.HEADSPACE_HOME)};`);
});
