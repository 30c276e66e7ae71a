import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ask } from '../../support/requests.ts';
import { transcriptApp } from '../../support/transcripts.ts';

const NOTEBOOK = JSON.stringify({ cells: [{ id: 'c1', source: ['old = 1\n', 'kept'] }] });

async function asking(content, tool_name: string, input: object, send = ask) {
  const app = await transcriptApp();
  const file = join(app.user.home, 'file');
  if (content === 'a folder') mkdirSync(file);
  else if (content !== null) writeFileSync(file, content);
  await send(app, {
    tool_name,
    tool_input: { [tool_name === 'NotebookEdit' ? 'notebook_path' : 'file_path']: file, ...input },
  });
  const html = await (await fetch(app.url, { headers: { authorization: `Bearer ${app.token()}` } })).text();
  return { app, html, changed: [...html.matchAll(/class="edit-(?:added|removed)">(.*?)</g)].map(([, line]) => line) };
}

test.each([
  ['a\nb\nc\n', 'Write', { content: 'a\nd\n' }, ['- b', '- c', '+ d']],
  ['a\nb\n', 'Write', { content: '' }, ['- a', '- b']],
  [
    'x 1\r\ny\r\nx 2\r\n',
    'Edit',
    { old_string: 'x', new_string: '$&z', replace_all: true },
    ['- x 1', '+ $&amp;z 1', '- x 2', '+ $&amp;z 2'],
  ],
  [
    'a\nb\n',
    'MultiEdit',
    {
      edits: [
        { old_string: 'a', new_string: 'c' },
        { old_string: 'c', new_string: 'd' },
      ],
    },
    ['- a', '+ d'],
  ],
  [NOTEBOOK, 'NotebookEdit', { cell_id: 'c1', new_source: 'kept' }, ['- old = 1']],
  [`token = ghp_${'a'.repeat(36)}\n`, 'Write', { content: 'none\n' }, ['- token = [masked]', '+ none']],
])('a request shows its true change to %j, by %s', async (content, tool, input, lines) => {
  const { html, changed } = await asking(content, tool, input);
  expect(changed).toEqual(lines);
  expect(html).not.toContain('may overwrite');
});

test("the file's own lines reach no page and no stream without the token", async () => {
  const { app, html } = await asking('the secret line\n', 'Write', { content: 'new' });
  const [{ id }] = (await app.session('s')).requests;
  const paths = ['/', '/agents/1', '/agents/1/updates', `/sessions/s/requests/${id}`, '/stream'];
  async function read(path, headers = {}) {
    let text = '';
    for await (const chunk of (await fetch(app.url + path, { headers })).body.pipeThrough(new TextDecoderStream())) {
      text += chunk;
      if (text.includes('event: state')) break;
    }
    return text.includes('the secret line');
  }
  for (const path of paths) expect([path, await read(path)]).toEqual([path, false]);
  for (const path of paths.filter((one) => !one.endsWith('updates')))
    expect([path, await read(path, { authorization: `Bearer ${app.token()}` })]).toEqual([path, true]);
  expect(html).not.toContain('Sign in to see');
  expect(await app.page('/')).toContain('Sign in to see what it changes in the file');
});

test('a file that is not there yet is called new', async () => {
  expect((await asking(null, 'Write', { content: 'a' })).html).toContain('new file');
});

test.each([
  ['a folder', 'a folder', ask],
  ['a binary file', Buffer.from([0, 255]), ask],
  ['a very large file', 'old\n'.repeat(300_000), ask],
  [
    'a request that anyone could have sent',
    'old\n',
    (app, fields) => app.hook('PermissionRequest', { session_id: 's', ...fields }),
  ],
])('for %s it reads nothing, and says that the write may overwrite', async (_what, content, send) => {
  const { html, changed } = await asking(content, 'Write', { content: 'new' }, send);
  expect(changed).toEqual(['+ new']);
  expect(html).toContain('may overwrite');
});

test('Allow is refused if the file has changed since its diff was shown', async () => {
  const app = await transcriptApp();
  const file = join(app.user.home, 'file');
  writeFileSync(file, 'a\n');
  const request = await ask(app, { tool_name: 'Write', tool_input: { file_path: file, content: 'b\n' } });
  const outcome = request.outcome();
  const headers = { authorization: `Bearer ${app.token()}` };
  const look = async () => (await fetch(app.url, { headers })).text();
  const allow = (html: string) => {
    const body = new URLSearchParams({
      decision: 'allow',
      shownDiff: /shownDiff&[^;]+;:&[^;]+;([\w-]+)/.exec(html)[1],
    });
    return fetch(`${app.url}/sessions/s/requests/${request.id}`, { method: 'POST', headers, body });
  };
  const before = await look();
  writeFileSync(file, 'a\nthe work of an hour\n');
  await app.hook('Notification', { session_id: 's' });
  expect(await (await allow(before)).text()).toContain('The file has changed');
  expect(await look()).toContain('- the work of an hour');
  await allow(await look());
  expect(await outcome).toEqual({ behavior: 'allow' });
});
