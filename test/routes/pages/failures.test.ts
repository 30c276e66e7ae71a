import { expect, test } from 'vitest';
import { standInMod } from '../../support/mod.ts';
import { report } from '../../support/requests.ts';
import { transcriptApp } from '../../support/transcripts.ts';
import { until } from '../../support/wait.ts';

test('failures with one cause share a row, whose Continue all prompts each once and names those that it cannot', async () => {
  const app = await transcriptApp();
  const causes = { a: 'Overloaded req_011abc', b: 'Overloaded req_022def', c: 'The prompt is too long' };
  for (const [session_id, last_assistant_message] of Object.entries(causes)) {
    await report(app, 'UserPromptSubmit', { session_id, prompt: 'Work' });
    await report(app, 'StopFailure', { session_id, error: 'unknown', last_assistant_message });
  }
  const order = standInMod(app.user, { session_id: 'a' }).poll();
  await until(async () => !(await app.session('a')).unavailable.prompt, 'the mod');

  const html = await (await fetch(app.url)).text();
  expect(html.match(/\d+ agents failed/g)).toEqual(['2 agents failed']);
  expect(html).toContain('<title>(3) ');
  const agents = [...html.matchAll(/name="agents" value="(.*?)"/g)].map(([, value]) => value);
  const click = async () => (await app.act('/failures', { action: 'continue', agents })).text();
  expect(await click()).toMatch(/^<p>Agent 02: This session is not known to run in tmux/);
  await click();
  expect(await order).toMatchObject({ text: 'Continue.' });
  expect((await app.session('a')).queued_prompts).toHaveLength(1);
});
