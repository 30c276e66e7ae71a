import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { adaptersFor } from '../../src/adapters/list.ts';
import { loadConfig } from '../../src/config/load.ts';
import { shippedFile } from '../../src/config/paths.ts';
import { ASK, rulesApp, target, writeRules } from '../features/rules/support.ts';
import { newUser } from '../support/user.ts';

const GOOD = { name: 'one', when: { state: 'waiting' }, do: { desktop: true } };

function load(rules: object[]) {
  const user = newUser();
  writeRules(user, rules);
  return loadConfig(user.paths, user.env, adaptersFor(user.env).hookNames()).rules;
}

test.each([
  [{ name: undefined }, 'rules.1.name: expected a name of up to 100 characters, got nothing'],
  [{ name: 'one' }, 'rules.1.name: expected a name that no other rule has'],
  [{ when: { state: 'busy' } }, 'rules.1.when.state: expected idle, processing, waiting or ended'],
  [{ when: { event: 'post-tool-use' } }, "a hook's name such as PostToolUse"],
  [{ when: { status: 'idle' } }, 'rules.1.when.status: unknown key'],
  [{ when: { project: 'shop' } }, 'rules.1.when: expected exactly one of state,'],
  [{ when: { state: 'idle', zone: 'red' } }, 'got state and zone'],
  [{ when: { event: 'Stop', after: 5 } }, '"after" only with a trigger that lasts'],
  [{ when: { error: true, tool: 'Bash' } }, '"tool" only with'],
  [{ do: { command: 'say done' } }, 'rules.1.do.command: expected a program and its arguments as a list'],
  [{ do: { command: ['sleep', 1] } }, 'rules.1.do.command.1: expected text; put a number in quotes'],
  [{ do: { desktop: true, command: ['say'] } }, 'got desktop and command'],
  [{ do: { desktop: true, format: 'slack' } }, 'only with "webhook"'],
  [{ do: { webhook: 'hooks.example.com/secret' } }, 'an http:// or https:// address'],
  [{ do: { webhook: 'https://me:secret@example.com' } }, 'no user or password'],
  [{ do: { webhook: 'https://ntfy.example.com/', format: 'ntfy' } }, 'to end in the topic'],
  [{ do: { webhook: 'https://example.com', headers: { Key: 'secret\nMore: 1' } } }, 'the header "Key"'],
])('%j is refused, with its cause and no secret', (fields, message) => {
  const loading = () => load([GOOD, { ...GOOD, name: 'two', ...fields }]);
  expect(loading).toThrow(message);
  expect(loading).not.toThrow('secret');
});

test('the example config loads, and its webhook and its command work', async () => {
  const text = readFileSync(shippedFile('examples/config.yaml'), 'utf8');
  expect(load(parse(text).rules)).toHaveLength(3);

  const hook = await target();
  const app = await rulesApp(parse(text.replace('https://ntfy.example.com', hook.url)).rules);
  await app.claude().report('SubagentStop', { agent_id: 'x', agent_type: 'Explore', last_assistant_message: 'Found' });
  await app.claude().report('PermissionRequest', ASK);
  await app.settle(120_000);
  expect(hook.requests).toMatchObject([{ body: { topic: 'replace-this-topic', title: 'shop needs permission' } }]);
  await expect.poll(() => readFileSync(join(app.user.paths.home, 'subagents.jsonl'), 'utf8')).toContain('Found');
});
