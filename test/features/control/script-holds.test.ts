// Holds as the installed hook command meets them, with this process in the place of Claude Code.
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { processes } from '../../../src/lib/processes.ts';
import { testApp } from '../../support/app.ts';
import { fireHook, heldRequest, installed, installHooks, SILENT } from '../../support/hooks.ts';
import { ask, bash } from '../../support/requests.ts';
import { newUser } from '../../support/user.ts';

const MAKE = bash('make', { prompt_id: 'turn' });
const ALLOW = { decision: 'allow' };
const SCRIPT = { 'x-headspace-protocol': '1', 'x-headspace-waiting': '1' };

const answer = (app, { id }, body) => app.act(`/api/sessions/a/requests/${id}`, body);
const decisionOf = ({ stdout }) => JSON.parse(stdout).hookSpecificOutput.decision;

async function installedFor(claudeVersion: string) {
  const user = newUser();
  await installHooks(user, { claudeVersion });
  return testApp({ user });
}

test.each([
  ['the hooks that are installed', '2.1.358', {}],
  ['its environment', '2.0.45', { CLAUDE_CODE_SESSION_ATTENDED: '1' }],
])('a bare request is held if %s can only be a recent version’s', async (_, version, env) => {
  const app = await installedFor(version);
  const hook = fireHook(app.user, 'PermissionRequest', bash('make'), { env });

  expect((await answer(app, await heldRequest(app), ALLOW)).status).toBe(200);
  expect(decisionOf(await hook)).toEqual({ behavior: 'allow' });
});

test('a bare request is released at once if it may be an old version’s', async () => {
  const app = await installedFor('2.1.50');

  expect(await fireHook(app.user, 'PermissionRequest', bash('make'))).toMatchObject(SILENT);
  expect((await app.session('a')).requests).toMatchObject([{ answerable: false }]);
});

test('once the hook’s shell is killed, the curl that it leaves behind is given no answer', async () => {
  const app = await testApp({ user: await installed() });
  const polls = vi.spyOn(app.parts.control, 'poll');
  const hook = fireHook(app.user, 'PermissionRequest', MAKE);
  const request = await heldRequest(app);
  await expect.poll(() => polls).toHaveBeenCalled();

  hook.kill('SIGKILL');
  await expect.poll(() => processes.isRunning(hook.pid)).toBe(false);
  expect((await answer(app, request, ALLOW)).status).toBe(409);
  expect((await app.session('a')).requests).toMatchObject([{ answerable: false }]);
});

test('with no token, or the ingest token, a request opens no hold on this machine, Away or not', async () => {
  const app = await testApp();
  await app.act('/api/away', { away: true });
  const ingest = { authorization: `Bearer ${app.ingestToken()}` };

  for (const [index, headers] of [{}, { 'x-headspace-machine': 'box' }, ingest].entries()) {
    const payload = { ...MAKE, session_id: `s${index}` };
    expect((await app.post('/hook/permission-request', payload, { ...SCRIPT, ...headers })).status).toBe(204);
    expect((await app.session(payload.session_id)).requests).toMatchObject([{ answerable: false }]);
  }
});

test('events with no token can neither take over a hold nor change what it shows', async () => {
  const app = await testApp({ user: await installed() });
  const hook = fireHook(app.user, 'PermissionRequest', MAKE);
  const request = await heldRequest(app);

  const claim = { ...SCRIPT, 'x-headspace-file': `${hook.pid}.0` };
  expect((await app.post('/hook/permission-request', {}, claim)).status).toBe(403);
  await app.hook('Notification', { session_id: 'a', notification_type: 'permission_prompt', ...bash('ls') });
  await app.hook('PermissionRequest', { session_id: 'a', ...bash('ls') });
  const [held, forged] = (await app.session('a')).requests;
  expect([held, forged.answerable]).toEqual([request, false]);
  expect((await answer(app, forged, ALLOW)).status).toBe(409);

  await answer(app, request, { decision: 'deny', message: 'No' });
  expect(decisionOf(await hook)).toEqual({ behavior: 'deny', message: 'No' });
});

test('on a version that reports no approval, the reply and the log say that an answer may be late', async () => {
  const app = await testApp();
  const request = await ask(app, bash('make'), { version: '2.1.112' });

  const [reply] = await Promise.all([request.answer({ decision: 'deny' }), request.outcome()]);
  const { detail } = await reply.json();
  expect(detail).toMatch(/If one came first, this answer had no effect/);
  expect(await app.events({ type: 'Action' })).toMatchObject([{ data: { decision: 'deny', detail } }]);
});

test('a hook that hides its dialog does not wait for a server that has stopped', async () => {
  const app = await installedFor('2.1.358');
  await app.act('/api/away', { away: true });
  const hook = fireHook(app.user, 'PermissionRequest', MAKE, { env: { CLAUDE_CODE_ENTRYPOINT: 'sdk-cli' } });
  await heldRequest(app);
  await app.stop();
  expect(await hook).toMatchObject(SILENT);
});

test.each([
  ['never returns', async () => {}],
  [
    'returns after the request has closed',
    async (user) => {
      await fireHook(user, 'Stop', { prompt_id: 'turn' });
      await testApp({ user });
    },
  ],
])('a hook leaves in silence if its server %s', async (fate, then) => {
  const app = await installedFor('2.1.358');
  const script = app.user.paths.installedScript;
  if (fate === 'never returns')
    writeFileSync(script, readFileSync(script, 'utf8').replace('RESTART_SECONDS=30', 'RESTART_SECONDS=1'));
  const hook = fireHook(app.user, 'PermissionRequest', MAKE);
  await heldRequest(app);
  await app.stop();
  await then(app.user);
  expect(await hook).toMatchObject(SILENT);
});
