// Whatever happens to the server during a hold, nothing is approved and the terminal still answers.
import { expect, test } from 'vitest';
import { DIALOG, desk, touch } from '../support/desk.ts';

const scriptsFor = (...names: string[]) =>
  Object.fromEntries(names.map((name) => [`Try ${name}`, [touch(name), { text: `${name} over` }]]));

test('a request can be answered from the page after a stop or a kill, and in the terminal meanwhile', async () => {
  const { headspace, terminal, act, exists, request, finished, session } = await desk(
    scriptsFor('SIGTERM', 'SIGKILL', 'down'),
  );
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    await terminal.type(`Try ${signal}`);
    const { id } = await request();
    await terminal.see(DIALOG);
    await headspace.stop(signal);
    await headspace.start();
    await expect.poll(async () => (await session()).requests).toMatchObject([{ id, answerable: true }]);
    expect(exists(signal)).toBe(false);
    expect((await act(`requests/${id}`, { decision: 'allow' })).status).toBe(200);
    await finished(`Try ${signal}`);
    expect(exists(signal)).toBe(true);
  }

  await terminal.type('Try down');
  await request();
  await headspace.stop();
  await terminal.answer(DIALOG, 'Enter');
  await terminal.see(/down over/);
});

test('a server that freezes during a hold approves nothing, and frees the hook', async () => {
  const { headspace, terminal, act, exists, request, heldHooks } = await desk(scriptsFor('frozen'));
  await terminal.type('Try frozen');
  const { id } = await request();
  await terminal.see(DIALOG);
  expect(heldHooks()).not.toEqual([]);

  process.kill(headspace.pid(), 'SIGSTOP');
  await expect.poll(heldHooks, { interval: 200 }).toEqual([]);
  process.kill(headspace.pid(), 'SIGCONT');
  expect((await act(`requests/${id}`, { decision: 'allow' })).status).toBe(409);
  expect(exists('frozen')).toBe(false);
  await terminal.answer(DIALOG, 'Enter');
  await terminal.see(/frozen over/);
});
