import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { maskCredentials, sanitize } from '../../src/lib/sanitize.ts';
import { testApp } from '../support/app.ts';

const KB_64 = 64 * 1024;
// Put together here, so that no scanner takes this file for a leak.
const SECRET = 'Zq7'.repeat(14);
const pem = (edge: string) => `-----${edge} OPENSSH PRIVATE KEY-----`;

test.each([
  ...['sk-ant-api03-', 'sk-proj-', 'sk-', 'sk_live_', 'ghp_', 'github_pat_', 'glpat-', 'npm_', 'xoxb-'].map(
    (prefix) => [`KEY=${prefix}${SECRET} make`, 'KEY=[masked] make'],
  ),
  [`id AKIA${'Q7'.repeat(8)}.`, 'id [masked].'],
  [`?key=AIza${SECRET.slice(0, 35)}&q`, '?key=[masked]&q'],
  [`eyJ${SECRET}.eyJ${SECRET}.${SECRET};`, '[masked];'],
  [`-H "Authorization: Bearer ${SECRET}"`, '-H "Authorization: Bearer [masked]"'],
  ['postgres://shop:hunter2@db/shop', 'postgres://shop:[masked]@db/shop'],
  ['redis://:hunter2@cache', 'redis://:[masked]@cache'],
  [`printf 'a\\nghp_${SECRET}'`, "printf 'a\\n[masked]'"],
  [`a\n${pem('BEGIN')}\n${SECRET}\n${pem('END')}\nb`, 'a\n[masked]\nb'],
  [`a\n${pem('BEGIN')}\n${SECRET}`, 'a\n[masked]'],
])('%j is stored as %j', (text, stored) => {
  expect(maskCredentials(text)).toBe(stored);
});

test.each([
  'git show 3f786850e387550fdab836ed7e6dc881de23001b',
  'the task-ant-colony-simulation-results folder',
  'http://localhost:5173/@vite/client',
  'git@github.com:shop/shop.git',
  'the bearer of bad news',
])('%j is left as it is', (text) => {
  expect(maskCredentials(text)).toBe(text);
});

test('a string is whole up to 64 KB, and past that cut with a marker, at any depth', () => {
  const whole = 'x'.repeat(KB_64);
  expect(sanitize({ whole, list: [{ long: `${whole}12345` }], others: [1, null, true] })).toEqual({
    whole,
    list: [{ long: `${whole}… [cut: 5 more characters]` }],
    others: [1, null, true],
  });
});

test('the cut leaves neither the start of a credential nor half a character', () => {
  const lead = ' '.repeat(KB_64 - 20);
  expect(sanitize({ text: `${lead}ghp_${SECRET}` }).text).not.toContain('Zq7');
  expect(sanitize({ text: `x${'🦆'.repeat(KB_64)}` }).text.isWellFormed()).toBe(true);
});

test('a credential reaches no reply, no search and no file, once its request has closed', async () => {
  const app = await testApp();
  const token = `ghp_${SECRET}`;
  const call = { session_id: 's', tool_name: 'Bash', tool_input: { command: `deploy ${token}` } };
  await app.trustedHook('UserPromptSubmit', { session_id: 's', prompt: `Use ${token}` });
  await app.trustedHook('PreToolUse', { ...call, tool_use_id: '1' });
  await app.trustedHook('PermissionRequest', call);

  expect((await app.session('s')).requests[0].tool_input).toEqual(call.tool_input);
  expect(await app.events({ q: SECRET })).toEqual([]);
  expect(await app.events({ q: 'deploy' })).not.toEqual([]);

  await app.trustedHook('PostToolUse', { ...call, tool_use_id: '1', tool_response: { tokens: { [token]: 'live' } } });
  await app.trustedHook('Stop', { session_id: 's', last_assistant_message: `I used ${token}` });
  expect(JSON.stringify([await app.agents(), await app.events()])).not.toContain(SECRET);

  await app.stop();
  const { home } = app.user.paths;
  const files = readdirSync(home).filter((name) => statSync(join(home, name)).isFile());
  expect(files).toContain('headspace.db');
  expect(files.filter((name) => readFileSync(join(home, name)).includes(SECRET))).toEqual([]);
});
