import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { processes, psReader } from '../../src/lib/processes.ts';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';
import { standIn } from '../support/stand-in.ts';
import { newUser } from '../support/user.ts';

describe.each([
  ['this system’s reader', processes.read],
  ['the ps reader', psReader.read],
])('%s', (_name, read) => {
  test('gives a running process one start time, and none once it has gone', async () => {
    const { process: cli, kill } = await standIn(newUser());
    const running = (await read([cli.pid])).get(cli.pid);
    expect(Math.abs(running.startedAt - Date.now())).toBeLessThan(600_000);
    expect((await read([cli.pid])).get(cli.pid).start).toBe(running.start);
    await kill();
    const table = await read([cli.pid, process.pid]);
    expect([cli.pid, process.pid].filter((pid) => table.get(pid))).toEqual([process.pid]);
  });

  test('takes a zombie for gone', async () => {
    // The child is never waited for, since its parent has become cat.
    const parent = execa('sh', ['-c', 'sleep 600 & echo $!; exec cat'], { reject: false });
    onTestFinished(() => void parent.kill());
    const pid = Number(await once(parent.stdout, 'data'));
    parent.stdin.write('ready');
    await once(parent.stdout, 'data');
    expect(Boolean((await read([pid])).get(pid))).toBe(true);
    process.kill(pid, 'SIGKILL');
    await expect.poll(async () => Boolean((await read([pid])).get(pid))).toBe(false);
    expect(process.kill(pid, 0)).toBe(true);
  });
});

describe('the registry', () => {
  const entry = (sessionId: string, fields = {}) => ({
    sessionId,
    cwd: '/work/shop',
    startedAt: Date.now() - 1000,
    status: 'busy',
    statusUpdatedAt: Date.now() - 1000,
    ...fields,
  });

  test('shows sessions that were running before the server, and follows them with no hooks', async () => {
    const user = newUser();
    const cli = await standIn(user);
    cli.register(entry('s1'));
    const app = await testApp({ user });
    expect(await app.agents()).toMatchObject([{ session_id: 's1', state: 'processing', source: 'registry' }]);
    cli.register(entry('s1', { status: 'waiting', waitingFor: 'permission prompt', statusUpdatedAt: Date.now() }));
    await expect.poll(app.agents).toMatchObject([{ state: 'waiting', waiting_reason: 'permission_prompt' }]);
    cli.register(entry('s1', { status: 'waiting', waitingFor: 'dialog open', statusUpdatedAt: Date.now() }));
    await expect.poll(app.agents).toMatchObject([{ state: 'idle' }]);
  });

  test.each([
    ['has its mode set, as each start of Claude Code does', (folder) => chmodSync(folder, 0o700)],
    ['is removed', (folder) => rmSync(folder, { recursive: true })],
  ])('is still watched after its folder %s', async (_what, disturb) => {
    const user = newUser();
    mkdirSync(user.paths.registry);
    // With the clock standing still, no reconciliation comes to the rescue.
    const app = await testApp({ user, clock: new FakeClock() });
    disturb(user.paths.registry);
    for (const id of ['first', 'second']) {
      (await standIn(user)).register(entry(id));
      await expect.poll(() => app.session(id)).toMatchObject({ source: 'registry' });
    }
  });

  test('makes no card of a dead process’s file, a reused pid, half a file or another kind of file', async () => {
    const user = newUser();
    const [dead, reused, torn] = [await standIn(user), await standIn(user), await standIn(user)];
    dead.register(entry('dead'));
    await dead.kill();
    reused.register(entry('reused', { procStart: '1' }));
    writeFileSync(torn.file, JSON.stringify(entry('torn')).slice(0, 30));
    writeFileSync(join(user.paths.registry, `${torn.process.pid}.key`), JSON.stringify(entry('key')));
    const app = await testApp({ user });
    expect(await app.agents()).toEqual([]);
    torn.register(entry('torn'));
    await expect.poll(app.agents).toMatchObject([{ session_id: 'torn' }]);
  });

  test('shows a conversation that moves to the background once, and no spare until it has work', async () => {
    const user = newUser();
    const [terminal, job, spare] = [await standIn(user), await standIn(user), await standIn(user)];
    terminal.register(entry('front', { status: 'idle' }));
    spare.register(entry('spare', { status: 'idle', spare: true }));
    const app = await testApp({ user });
    const live = async () =>
      (await app.agents()).flatMap(({ session_id, state }) => (state === 'ended' ? [] : session_id));
    expect(await app.agents()).toMatchObject([{ session_id: 'front' }]);

    terminal.register(entry('front', { status: 'idle', parkedJobId: 'job' }));
    await expect.poll(app.agents).toMatchObject([{ end_reason: 'moved_to_background' }]);
    job.register(entry('job'));
    await expect.poll(app.agents).toMatchObject([{ session_id: 'job', agent_id: 1 }]);

    const { receive, machines } = app.parts;
    const from = { machineId: machines.localId, trusted: true, origin: { process: spare.process } };
    await receive({ name: 'SessionStart', payload: { session_id: 'spare' }, ...from });
    await expect.poll(live).toEqual(['job']);
    spare.register(entry('spare'));
    await expect.poll(live).toEqual(['job', 'spare']);
  });

  test('never takes another container’s pid for one of ours', async () => {
    const user = newUser();
    const cli = await standIn(user);
    cli.register(entry('s1', { pidDomain: 'linux:elsewhere:pid:[1]', tmux: 'dev:@1.%1' }));
    await cli.kill();
    expect(await (await testApp({ user })).agents()).toMatchObject([
      { state: 'processing', pid: null, tmux_pane: null },
    ]);
  });

  test('a killed session ends within 2 s though its file stays busy, and a live one outlasts a night', async () => {
    const [user, clock] = [newUser(), new FakeClock()];
    const [killed, alive] = [await standIn(user), await standIn(user)];
    killed.register(entry('killed'));
    alive.register(entry('alive'));
    const app = await testApp({ user, clock, env: { HEADSPACE_HOOKS_SESSION_TIMEOUT: '5' } });
    await killed.kill();
    await clock.advance(2000);
    await expect.poll(() => app.session('killed')).toMatchObject({ state: 'ended', source: 'process' });
    await app.stop();
    const morning = await testApp({ user, clock: new FakeClock(clock.now() + 14 * 3_600_000) });
    expect(await morning.agents()).toMatchObject([{ session_id: 'alive', state: 'processing' }, { state: 'ended' }]);
  });

  test('a session whose stored pid now belongs to another program has ended', async () => {
    const clock = new FakeClock();
    const app = await testApp({ clock });
    const { receive, machines } = app.parts;
    const origin = { process: { pid: process.pid, start: '1' } };
    await receive({ name: 'Stop', payload: { session_id: 's1' }, machineId: machines.localId, trusted: true, origin });
    await app.hook('Stop', { session_id: 'no-pid' });
    await clock.advance(10_000);
    await expect.poll(() => app.session('s1')).toMatchObject({ state: 'ended', end_reason: 'process_gone' });
    expect(await app.session('no-pid')).toMatchObject({ state: 'idle' });
  });
});
