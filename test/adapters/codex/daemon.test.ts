import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import WebSocket from 'ws';
import { testApp } from '../../support/app.ts';
import { standInDaemon } from '../../support/stand-in-daemon.ts';
import { newUser } from '../../support/user.ts';

const threadId = randomUUID();
const status = (type: string, ...activeFlags: string[]) => ({
  method: 'thread/status/changed',
  params: { threadId, status: { type, activeFlags } },
});
const problemsOf = async (app) => (await fetch(`${app.url}/logging`)).text();

async function connected() {
  const user = newUser();
  const daemon = await standInDaemon(user);
  daemon.threads.set(threadId, { id: threadId, cwd: user.home, status: { type: 'idle' }, novelty: [1] });
  const app = await testApp({ user });
  await expect.poll(() => app.session(threadId)).toMatchObject({ cli: 'codex', state: 'idle' });
  return { user, daemon, app };
}

test('a session is subscribed to during a turn, and at no other time', async () => {
  const { daemon } = await connected();
  const subscriptions = () => daemon.calls.filter((method) => /resume|unsubscribe/.test(method));
  expect(subscriptions()).toEqual([]);
  await daemon.tell(status('active'));
  await daemon.tell(status('idle'));
  await expect.poll(subscriptions).toEqual(['thread/resume', 'thread/unsubscribe']);
});

test('an unknown message is passed over, and an unknown status makes it fall back and say so', async () => {
  const { daemon, app } = await connected();
  await daemon.tell({ method: 'thread/novelty', params: { threadId } });
  await daemon.tell(status('active', 'waitingOnApproval'));
  await daemon.tell({ id: 7, method: 'item/commandExecution/requestApproval', params: { threadId, command: 'make' } });
  await expect.poll(() => app.session(threadId)).toMatchObject({ requests: [{ answerable: true }] });
  expect(await problemsOf(app)).not.toContain('read from their transcripts');

  daemon.tell(status('dreaming'));
  await expect.poll(() => problemsOf(app)).toContain('read from their transcripts');
  await expect
    .poll(() => app.session(threadId))
    .toMatchObject({
      confidence: 'low',
      requests: [{ answerable: false }],
      unavailable: { prompt: expect.stringContaining('daemon') },
    });
});

test('/ws/sessions calls only Claude Code claude_code', async () => {
  const { app } = await connected();
  const socket = new WebSocket(`${app.url}/ws/sessions`);
  const [first] = await once(socket, 'message');
  socket.close();
  expect(String(first)).toContain('"type":"codex"');
  expect(String(first)).not.toContain('claude_code');
});
