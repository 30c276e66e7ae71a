import { expect, test, vi } from 'vitest';
import { GONE, ranOnce } from '../features/launch/support.ts';
import { product } from '../support/product.ts';
import { report } from '../support/requests.ts';
import { standIn } from '../support/stand-in.ts';
import { transcriptApp } from '../support/transcripts.ts';
import { until } from '../support/wait.ts';

async function jsonFrom(user, ...args: string[]) {
  const { exitCode, stdout } = await product(user).run([...args, '--json']);
  return { exitCode, ...JSON.parse(stdout) };
}

test('wait does not call a turn finished that a crash cut short', async () => {
  const app = await transcriptApp();
  await ranOnce(app, 's', GONE);
  expect(await jsonFrom(app.user, 'wait', '1')).toMatchObject({ exitCode: 3, message: 'Agent 1 was cut off.' });
  const { receive, machines } = app.parts;
  await receive({
    name: 'SessionStart',
    payload: { session_id: 's', source: 'resume' },
    machineId: machines.localId,
    trusted: true,
    origin: { process: (await standIn(app.user)).process },
  });
  expect(await jsonFrom(app.user, 'wait', '1')).toMatchObject({
    exitCode: 2,
    message: 'Agent 1 needs you: Its last turn did not finish.',
  });
});

test('a mistake on the command line is JSON too', async () => {
  expect(await jsonFrom(undefined, 'send')).toEqual({
    exitCode: 1,
    status: 'error',
    message: "missing required argument 'session'",
  });
});

test("wait follows a card's number through /clear", async () => {
  const app = await transcriptApp();
  await report(app, 'UserPromptSubmit', { prompt: 'Work' });
  const asked = vi.spyOn(app.parts.present, 'json');
  const waiting = jsonFrom(app.user, 'wait', '1');
  await until(() => asked.mock.calls.length > 0, 'the command to ask');
  await report(app, 'SessionEnd', { reason: 'clear' });
  asked.mockClear();
  await until(() => asked.mock.calls.length > 2, 'it to ask again');
  await report(app, 'SessionStart', { session_id: 'next', source: 'clear' });
  expect(await waiting).toMatchObject({ exitCode: 0, session: { session_id: 'next' } });
});

test('wait does not follow a card to a stranger that has taken it', async () => {
  const app = await transcriptApp();
  await report(app, 'UserPromptSubmit', { prompt: 'Work' });
  const asked = vi.spyOn(app.parts.present, 'json');
  const waiting = jsonFrom(app.user, 'wait', '1');
  await until(() => asked.mock.calls.length > 0, 'the command to ask');
  await Promise.all([
    report(app, 'SessionEnd', { reason: 'prompt_input_exit' }),
    report(app, 'SessionStart', { session_id: 'stranger', source: 'startup' }),
  ]);
  expect((await waiting).session).toMatchObject({ state: 'ended', end_reason: 'prompt_input_exit' });
});
