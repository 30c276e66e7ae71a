// What the mod costs Claude Code, and what thirty of them cost the server. It needs the CLI that scripts/test installs.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { shippedFile } from '../src/config/paths.ts';
import { median, ms, percentOfCore, timed } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { type Home, installHooks, newHome, startHeadspace } from './support/servers.ts';

const CLAUDE = shippedFile('test/clis/node_modules/@anthropic-ai/claude-code/bin/claude.exe');
const KEY = 'sk-ant-not-a-key-only-this-benchmark-sees-it';
// Single runs vary by more than the 5% that is being measured.
const ROUNDS = 50;
const MODS = 30;

export async function* mod(scope: Scope): AsyncGenerator<Figure> {
  const url = await startModel(scope);
  const [withMod, without] = [await userWith(scope, url, true), await userWith(scope, url, false)];
  const withEmpty = await userWith(scope, url, true);
  writeFileSync(join(withEmpty.paths.mod, 'hooks/register.js'), 'export function register() {}\n');
  const tmux = (home: Home, ...args: string[]): Promise<{ stdout: string }> =>
    execa('tmux', ['-S', join(home.root, 'tmux.sock'), ...args], { env: home.env, extendEnv: false, reject: false });
  const open = (home: Home): Promise<unknown> =>
    tmux(home, 'new-session', '-d', '-c', join(home.root, 'shop'), CLAUDE, '--permission-mode', 'default');
  scope.defer(() => Promise.all([withMod, without, withEmpty].map((home) => tmux(home, 'kill-server'))));

  const runs = {
    "Claude Code's start, to its input box": async (home: Home): Promise<number> => {
      const time = await timed(async () => {
        await open(home);
        for (let looks = 0; looks < 3000 && !(await tmux(home, 'capture-pane', '-p')).stdout.includes('❯'); looks++)
          await sleep(10);
      });
      await sleep(1500);
      await tmux(home, 'kill-server');
      await sleep(1000);
      return time;
    },
    'A whole run of claude -p': (home: Home): Promise<number> =>
      timed(() =>
        execa(CLAUDE, ['-p', 'Hello'], {
          cwd: join(home.root, 'shop'),
          env: home.env,
          extendEnv: false,
          stdin: 'ignore',
        }),
      ),
  };
  for (const [name, run] of Object.entries(runs)) {
    const [ours, bare, empty]: [number[], number[], number[]] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await run(withMod));
      bare.push(await run(without));
      empty.push(await run(withEmpty));
    }
    const ratio = median(ours) / median(bare);
    yield {
      name: `${name}, with the mod`,
      measured: `${ms(median(ours))}, ${ratio.toFixed(2)} ×`,
      baseline: `hooks alone ${ms(median(bare))}; an empty mod ${ms(median(empty))}`,
      target: '≤ 1.05 ×',
      met: ratio <= 1.05,
    };
  }

  // Thirty real CLIs would take the cores that the server is measured on. These hold their polls in the same way.
  const [attached, alone] = [newHome(scope), newHome(scope)];
  const servers = [await startHeadspace(scope, attached), await startHeadspace(scope, alone)];
  for (let n = 0; n < MODS; n++) {
    for (const home of [attached, alone])
      await call(home, '/hooks', { hook_event_name: 'SessionStart', session_id: `s${n}` });
    const poll = (): Promise<unknown> =>
      call(attached, '/mod/1/poll', {
        instance: `m${n}`,
        session_id: `s${n}`,
        isInteractive: true,
        outcomes: {},
        waits: true,
      }).then(poll, () => {});
    void poll();
  }
  await sleep(30_000);
  const [ours = 0, bare = 0] = await Promise.all(servers.map(({ pid }) => percentOfCore(pid)));
  yield {
    name: `Idle, with ${MODS} mods attached`,
    measured: `${ours.toFixed(2)}% of a core`,
    baseline: `with none ${bare.toFixed(2)}%`,
    target: '≤ 0.5%',
    met: ours <= 0.5,
  };
}

async function call({ paths }: Home, path: string, body: object): Promise<void> {
  const sent = request({
    socketPath: paths.socket,
    method: 'POST',
    path,
    headers: { 'content-type': 'application/json' },
  });
  const [response] = await once(sent.end(JSON.stringify(body)), 'response');
  response.resume();
  if (response.statusCode >= 400) throw new Error(`${path} answered ${response.statusCode}`);
}

async function userWith(scope: Scope, url: string, hasMod: boolean): Promise<Home> {
  const home = newHome(scope);
  const project = join(home.root, 'shop');
  mkdirSync(project);
  const firstRun = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [KEY.slice(-20)] },
    projects: { [project]: { hasTrustDialogAccepted: true } },
  };
  writeFileSync(join(home.root, '.claude.json'), JSON.stringify(firstRun));
  Object.assign(home.env, {
    ...{ HEADSPACE_HOOKS_MOD: String(hasMod), LANG: 'C.UTF-8', ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY },
    ...{
      HTTPS_PROXY: url,
      HTTP_PROXY: url,
      NO_PROXY: '127.0.0.1',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_AUTOUPDATER: '1',
    },
  });
  await installHooks(home);
  await startHeadspace(scope, home);
  return home;
}

/** It answers every request at once, so that nothing but Claude Code's own time is measured. */
async function startModel(scope: Scope): Promise<string> {
  const message = {
    id: 'msg_1',
    type: 'message',
    role: 'assistant',
    model: 'claude-sonnet-4-5',
    content: [],
    usage: { input_tokens: 1, output_tokens: 1 },
  };
  const events = [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Done.' } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: message.usage },
    { type: 'message_stop' },
  ];
  const stream = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
  const server = createServer((asked, reply) =>
    asked.resume().on('end', () => reply.writeHead(200, { 'content-type': 'text/event-stream' }).end(stream)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  scope.defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
