// What a request or a tokenless event must not be able to do to a card.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reasonIn } from '../../../src/adapters/claude/hooks/call-facts.ts';
import { ask, bash, RULE, report } from '../../support/requests.ts';
import { transcriptApp } from '../../support/transcripts.ts';

test('a tokenless event does not choose the mode that a plan is approved into', async () => {
  const app = await transcriptApp();
  await report(app, 'UserPromptSubmit', { permission_mode: 'plan' });
  await app.hook('Notification', { session_id: 's', permission_mode: 'bypassPermissions' });
  await ask(app, { tool_name: 'ExitPlanMode', tool_input: { plan: 'Build it' }, permission_mode: 'plan' });
  expect(await app.page('/')).toContain('accept edits');
  expect(await app.page('/')).not.toMatch(/bypass/i);
});

test.each([
  [
    'a private key',
    'kept\n-----BEGIN RSA PRIVATE KEY-----\nBODY\n-----END RSA PRIVATE KEY-----\n',
    'x\n',
    /- kept - \[masked\] - \[masked\]/,
  ],
  ['only line endings', 'body\r\n', 'body\n', /overwrite/],
  ['too many lines', 'BODY\n'.repeat(20_001), 'x\n', /overwrite/],
])('a Write over %s shows nothing false or secret', async (_, before, content, shown) => {
  const app = await transcriptApp();
  const file_path = join(app.user.home, 'file');
  writeFileSync(file_path, before);
  await ask(app, { tool_name: 'Write', tool_input: { file_path, content } });
  const page = await app.page('/', { authorization: `Bearer ${app.token()}` });
  expect(page).toMatch(shown);
  expect(page).not.toContain('BODY');
});

test('a command of very many escaped quotes is read to its end', async () => {
  const app = await transcriptApp();
  const request = await ask(app, bash(`echo ${'\\"'.repeat(500_000)} > out`, { permission_suggestions: [RULE] }));
  expect((await request.shown()).always).toBeNull();
});

test("tags in a tool's own output are kept", () => {
  expect(reasonIn('<testcase><error>boom</error></testcase>')).toBe('<testcase><error>boom</error></testcase>');
  expect(reasonIn('<tool_use_error>No such file</tool_use_error>')).toBe('No such file');
});

test('insights can be narrowed to a machine', async () => {
  const app = await transcriptApp();
  await app.post('/hook/permission-request', { session_id: 'far', ...bash('make') }, { 'x-headspace-machine': 'box' });
  await report(app, 'PermissionRequest', bash('make'));
  expect([(await app.get('/api/insights')).waits, (await app.get('/api/insights?machine=box')).waits]).toEqual([2, 1]);
});

test.each(['mkdir -p a && cp -r a c', 'mv -f g h; ls', 'node -e 4 < ../secret'])(
  '%j, which would be asked again, has no "always"',
  async (command) => {
    const request = await ask(await transcriptApp(), bash(command, { permission_suggestions: [RULE] }));
    expect((await request.shown()).always).toBeNull();
  },
);
