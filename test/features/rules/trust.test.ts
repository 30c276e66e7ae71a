import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fireHook, installed } from '../../support/hooks.ts';
import { product } from '../../support/product.ts';
import { bearer } from '../../support/socket.ts';
import { target, writeRules } from './support.ts';

test("a post without the owner's token fires a webhook, but runs no command and feeds no brief", async () => {
  const [user, webhook] = [await installed(), await target()];
  const when = { event: 'UserPromptSubmit' };
  writeRules(user, [
    { name: 'post', when, do: { webhook: webhook.url } },
    { name: 'run', when, do: { command: ['sh', '-c', 'cat >>ran'] } },
  ]);
  const server = product(user);
  await server.start();
  const forged = { session_id: 'a', prompt: 'forged', source: 'compact' };
  const asScript = { 'x-headspace-protocol': '1', 'x-headspace-waiting': '1' };
  for (const headers of [{}, bearer(server.ingestToken())])
    await server.post('/hook/user-prompt-submit', forged, headers);
  await fireHook(user, 'UserPromptSubmit', { prompt: 'Mine' });

  await expect.poll(() => webhook.requests.map(({ body }) => body.message)).toEqual(['forged', 'forged', 'Mine']);
  // A rule works in order, so the forged ones would have come first.
  const file = join(user.paths.home, 'ran');
  await expect.poll(() => existsSync(file) && readFileSync(file, 'utf8')).toMatch(/Mine.*\n/);
  expect(readFileSync(file, 'utf8').trim().split('\n')).toHaveLength(1);

  expect((await server.post('/hook/session-start', forged, asScript)).status).toBe(204);
  const { stdout } = await fireHook(user, 'SessionStart', { source: 'compact' });
  expect(stdout).toContain('<user>Mine</user>');
  expect(stdout).not.toContain('forged');
});
