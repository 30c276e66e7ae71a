import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { transcriptLines } from '../../support/lines.ts';
import { report } from '../../support/requests.ts';
import { transcriptApp } from '../../support/transcripts.ts';
import { newUser } from '../../support/user.ts';
import { problemsOf } from '../relay/support.ts';
import { target, writeRules } from '../rules/support.ts';

test('rules, prices and context settings follow the file, and a bad edit keeps them', async () => {
  const [app, first, second] = [await transcriptApp(), await target(), await target()];
  const save = (settings: object) => writeFileSync(app.user.paths.config, stringify(settings));
  const rule = ({ url }) => ({ name: 'tell', when: { finished: true }, do: { webhook: url } });
  const { line, prompt } = transcriptLines();
  const message = { id: 'm', model: 'mine', content: [], usage: { input_tokens: 50_000, output_tokens: 0 } };
  expect(await app.write('s', [prompt('Go'), line('assistant', { message })])).toMatchObject({
    usage: { cost_usd: null },
    context: { zone: 'green' },
  });

  const good = {
    rules: [rule(first)],
    context: { yellow: 10 },
    usage: { prices: { mine: { input: 10, output: 0, cache_read: 0, cache_write: 0 } } },
  };
  save(good);
  await expect.poll(() => app.session('s')).toMatchObject({ usage: { cost_usd: 0.5 }, context: { zone: 'yellow' } });

  save({ rules: [{ ...rule(second), when: { state: 'asleep' } }] });
  await expect
    .poll(() => problemsOf(app))
    .toEqual([expect.stringMatching(/^Bad setting rules.* stay as they were\.$/)]);
  await app.hook('Stop', { session_id: 'one' });
  await expect.poll(() => first.requests).toHaveLength(1);
  expect((await app.get('/api/usage')).totals.cost_usd).toBe(0.5);

  save({ ...good, rules: [rule(second)], history: { max_age_days: 9 } });
  await expect.poll(() => problemsOf(app)).toEqual([expect.stringContaining('under history take effect when')]);
  await app.hook('Stop', { session_id: 'two' });
  await expect.poll(() => second.requests.map(({ body }) => body.session.session_id)).toContain('two');

  writeFileSync(app.user.paths.config, '');
  await expect.poll(() => problemsOf(app)).toEqual([expect.stringContaining('is empty or gone')]);
  expect((await app.get('/api/usage')).totals.cost_usd).toBe(0.5);
  save(good);
  await expect.poll(() => problemsOf(app)).toEqual([]);
});

test('a command runs to its end though its rule is taken out', async () => {
  const user = newUser();
  const script = 'touch began; until [ -e go ]; do sleep 0.05; done; touch done';
  writeRules(user, [{ name: 'slow', when: { finished: true }, do: { command: ['sh', '-c', script] } }]);
  const app = await transcriptApp({ user });
  const has = (name: string) => () => existsSync(join(user.paths.home, name));
  await report(app, 'Stop');
  await expect.poll(has('began')).toBe(true);
  writeFileSync(user.paths.config, stringify({ rules: [], history: { max_age_days: 9 } }));
  await expect.poll(() => problemsOf(app)).toEqual([expect.stringContaining('under history')]);
  writeFileSync(join(user.paths.home, 'go'), '');
  await expect.poll(has('done')).toBe(true);
});
