// Whatever happens to the server during a hold, nothing is approved and the terminal still answers.
import { expect, test } from 'vitest';
import { DIALOG, desk, touch } from '../support/desk.ts';

const SIGNALS = ['SIGTERM', 'SIGKILL', 'SIGSTOP'];

test('a server that is stopped, killed or frozen during a hold approves nothing, and frees the hook', async () => {
  const scripts = Object.fromEntries(
    SIGNALS.map((signal) => [`Try ${signal}`, [touch(signal), { text: `${signal} over` }]]),
  );
  const { headspace, terminal, act, exists, request, finished, heldHooks } = await desk(scripts);

  for (const signal of SIGNALS) {
    await terminal.type(`Try ${signal}`);
    const { id } = await request();
    await terminal.see(DIALOG);
    expect(heldHooks()).not.toEqual([]);

    if (signal === 'SIGSTOP') process.kill(headspace.pid(), signal);
    else await headspace.stop(signal);
    await expect.poll(heldHooks, { interval: 200 }).toEqual([]);

    if (signal === 'SIGSTOP') process.kill(headspace.pid(), 'SIGCONT');
    else await headspace.start();
    expect((await act(`requests/${id}`, { decision: 'allow' })).status).toBe(409);
    expect(terminal.screen()).toMatch(DIALOG);
    expect(exists(signal)).toBe(false);

    await terminal.answer(DIALOG, 'Enter');
    await terminal.see(new RegExp(`${signal} over`));
    expect(exists(signal)).toBe(true);
    await finished(`Try ${signal}`);
  }
});
