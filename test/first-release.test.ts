// The first release's own hook script, relay and import, against today's server.

import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shippedFile } from '../src/config/paths.ts';
import { midnight } from '../src/state/lane.ts';
import { hubShows, problemsOf, relayingTo, testHub } from './features/relay/support.ts';
import { testApp } from './support/app.ts';
import { fireHook, heldRequest, hooksIn } from './support/hooks.ts';
import { transcriptLines } from './support/lines.ts';
import { product } from './support/product.ts';
import { appendTranscript } from './support/stand-in.ts';
import { transcriptApp } from './support/transcripts.ts';
import { newUser } from './support/user.ts';

const RELEASE = 'e69017f';
const CALL = { prompt_id: 'turn', tool_name: 'Bash', tool_input: { command: 'make' }, tool_use_id: 'call' };

const git = (...args: string[]) => execa('git', args, { cwd: shippedFile(''), encoding: 'buffer', reject: false });
// A shallow clone lacks it.
const lacksRelease = (await git('cat-file', '-e', RELEASE)).failed;

/** Resolves to a folder that has the release's source. */
async function unpackRelease(user) {
  const folder = join(user.root, 'release');
  mkdirSync(folder);
  await execa('tar', ['x', '-C', folder], {
    input: (await git('archive', RELEASE, 'bin', 'config', 'src', 'package.json')).stdout,
  });
  symlinkSync(shippedFile('node_modules'), join(folder, 'node_modules'));
  return folder;
}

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
    const folder = await unpackRelease(user);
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

test.skipIf(lacksRelease)(
  'what it imported and then pruned comes back under a higher limit, and counts once',
  async () => {
    const user = newUser();
    const folder = await unpackRelease(user);
    // It would first prune a minute after its start.
    const pruner = join(folder, 'src/tracker/pruner.ts');
    writeFileSync(pruner, readFileSync(pruner, 'utf8').replace('FIRST_RUN_MS = 60_000', 'FIRST_RUN_MS = 0'));
    for (const [id, days] of Object.entries({ old: 100, recent: 2 })) {
      const { prompt, call, result, reply } = transcriptLines(() => Date.now() - days * 86_400_000);
      const lines = [
        prompt(id),
        call(id, 'Read', { file_path: '/work/shop/cart.js' }),
        result(id, 'cart'),
        reply('Fixed'),
      ];
      appendTranscript(join(user.paths.projects, `-work-shop/${id}.jsonl`), lines);
    }
    const release = product(user, join(folder, 'bin/headspace.js'));
    await release.run(['import']);
    await release.start({ HEADSPACE_HISTORY_MAX_AGE_DAYS: '30' });
    // The session is the last of it to go.
    await expect.poll(() => release.session('old')).toMatchObject({ status: 'error' });
    const usage = await release.get('/api/usage?by=day');
    expect(usage.totals.output_tokens).toBe(40);
    await release.stop();

    const app = await transcriptApp({ user, env: { HEADSPACE_HISTORY_MAX_AGE_DAYS: '365' } });
    expect(await app.get('/api/usage?by=day')).toMatchObject(usage);
    await app.runImport();
    for (const id of ['old', 'recent'])
      expect(await app.turns(id)).toMatchObject([{ prompt: id, steps: [{ tool: 'Read' }, { text: 'Fixed' }] }]);
    expect(await app.get('/api/usage?by=day')).toMatchObject(usage);
    expect((await app.get('/api/tools')).tools).toMatchObject([{ name: 'Read', calls: 2 }]);
  },
);

const OPUS = 'claude-opus-4-8';
function morning() {
  let at = midnight(Date.now(), -2) + 9 * 3_600_000;
  return transcriptLines(() => {
    at += 1000;
    return at;
  });
}
const exit = (costs: object) => ({
  type: 'cost-state',
  startTime: 1,
  modelUsage: Object.fromEntries(Object.entries(costs).map(([model, costUSD]) => [model, { costUSD }])),
});

test.skipIf(lacksRelease)('a second reading of what it imported adds the missing turns, and no cost', async () => {
  const user = newUser();
  const write = (name: string, lines: object[]) =>
    appendTranscript(join(user.paths.projects, '-work-shop', name), lines);
  const { prompt, reply } = morning();
  const advised = [
    { type: 'message', output_tokens: 1000 },
    { type: 'advisor_message', model: OPUS, input_tokens: 90_000, output_tokens: 2000 },
  ];
  write('side.jsonl', [prompt('Go'), reply('One', { model: OPUS }), exit({ [OPUS]: 2, 'claude-haiku-4-5': 0.5 })]);
  write('side/subagents/agent-a.jsonl', [reply('Found', { model: OPUS })]);
  write('advised.jsonl', [
    prompt('Go'),
    reply('Two', { usage: { input_tokens: 0, output_tokens: 1000, iterations: advised } }),
    { ...exit({ 'claude-sonnet-4-5': 0.015, [OPUS]: 0.5 }), startTime: 2 },
  ]);
  const command =
    '<command-message>fix</command-message><command-name>/fix</command-name><command-args>it</command-args>';
  write('continued.jsonl', [prompt(command), reply('Old')]);
  await product(user, join(await unpackRelease(user), 'bin/headspace.js')).run(['import']);

  const app = await transcriptApp({ user });
  await app.write('continued', [transcriptLines(() => Date.now() + 1).prompt('New')]);
  await app.runImport();
  expect((await app.turns('continued')).map(({ prompt }) => prompt)).toEqual(['/fix it', 'New']);
  const costOf = async (id: string) => (await app.get(`/api/usage?session_id=${id}`)).totals.cost_usd;
  expect([await costOf('side'), await costOf('advised')]).toEqual([expect.closeTo(2.5, 3), expect.closeTo(0.515, 3)]);
});
