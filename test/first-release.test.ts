// The first release's own hook script and relay, against today's server.

import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shippedFile } from '../src/config/paths.ts';
import { hubShows, problemsOf, relayingTo, testHub } from './features/relay/support.ts';
import { testApp } from './support/app.ts';
import { fireHook, heldRequest, hooksIn } from './support/hooks.ts';
import { product } from './support/product.ts';
import { newUser } from './support/user.ts';

const RELEASE = 'e69017f';
const CALL = { prompt_id: 'turn', tool_name: 'Bash', tool_input: { command: 'make' }, tool_use_id: 'call' };

const git = (...args: string[]) => execa('git', args, { cwd: shippedFile(''), encoding: 'buffer', reject: false });
// A shallow clone lacks it.
const lacksRelease = (await git('cat-file', '-e', RELEASE)).failed;

test.each([
  ['on this machine', () => ({})],
  [
    'in a container',
    (app) => ({ HEADSPACE_URL: app.url, HEADSPACE_TOKEN: app.ingestToken(), HEADSPACE_MACHINE: 'box' }),
  ],
])('its hook script reports, and gets its answer, %s', async (where, envFor) => {
  const app = await testApp();
  const { env } = where === 'in a container' ? newUser() : app.user;
  const fire = (slug: string, payload: object) =>
    execa('/bin/sh', [shippedFile('test/fixtures/script-1/notify.sh'), slug], {
      input: JSON.stringify({ session_id: 'a', cwd: '/work/shop', ...payload }),
      env: { ...env, ...envFor(app) },
      extendEnv: false,
    });
  await fire('user-prompt-submit', { prompt_id: 'turn', prompt: 'Build it' });
  await fire('pre-tool-use', CALL);
  const asking = fire('permission-request', CALL);
  await app.act(`/api/sessions/a/requests/${(await heldRequest(app)).id}`, { decision: 'allow' });

  expect(JSON.parse((await asking).stdout).hookSpecificOutput.decision).toEqual({ behavior: 'allow' });
  expect((await hooksIn(app)).map(({ type }) => type)).toEqual(['UserPromptSubmit', 'PreToolUse', 'PermissionRequest']);
});

test.skipIf(lacksRelease)(
  'its relay is shown on a hub as it shows itself, and takes an answer from there',
  async () => {
    const [hub, user] = [await testHub(), newUser()];
    const folder = join(user.root, 'release');
    mkdirSync(folder);
    await execa('tar', ['x', '-C', folder], {
      input: (await git('archive', RELEASE, 'bin', 'config', 'src', 'package.json')).stdout,
    });
    symlinkSync(shippedFile('node_modules'), join(folder, 'node_modules'));
    expect(readFileSync(join(folder, 'src/relay/protocol.ts'), 'utf8')).toContain('PROTOCOL = 1');
    const relay = product(user, join(folder, 'bin/headspace.js'));
    await relay.run(['install-hooks', '--claude-version', '2.1.358']);
    await relay.start({ ...relayingTo(hub), HEADSPACE_RELAY_ALLOW_CONTROL: 'true' });

    await fireHook(user, 'UserPromptSubmit', { prompt_id: 'turn', prompt: 'Build it' });
    await fireHook(user, 'PreToolUse', CALL);
    const asking = fireHook(user, 'PermissionRequest', CALL);
    const request = await heldRequest(hub);
    const { machine_id: _, ...ownView } = await relay.session('a');
    await hubShows(hub, 'a', ownView);
    await hub.act(`/api/sessions/a/requests/${request.id}`, { decision: 'allow' });
    expect(JSON.parse((await asking).stdout).hookSpecificOutput.decision).toEqual({ behavior: 'allow' });

    await fireHook(user, 'PostToolUse', { ...CALL, tool_response: { stdout: 'all built' } });
    await fireHook(user, 'Stop', { prompt_id: 'turn', last_assistant_message: 'It builds.' });
    await expect
      .poll(async () => (await fetch(`${hub.url}/agents/1`)).text())
      .toMatch(/class="panel turn".*Build it.*all built.*It builds\./s);
    expect(problemsOf(hub)).toEqual([]);
  },
);
