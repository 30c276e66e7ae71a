import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Adapters } from '../../src/adapters/adapters.ts';
import { adaptersFor } from '../../src/adapters/list.ts';
import { toyAdapter } from '../adapters/toy/index.ts';
import { testApp } from '../support/app.ts';
import { cardOf, textIn, useDashboard, visit } from '../support/dashboard.ts';
import { newUser } from '../support/user.ts';

const open = useDashboard();

test('a CLI that is one folder and one line in the list has its card, turns, files and tokens on the pages', async () => {
  const user = newUser();
  mkdirSync(join(user.home, '.toy'));
  const app = await testApp({ user, adapters: new Adapters([...adaptersFor(user.env).all, toyAdapter(user.env)]) });
  const fire = (hook_event_name, fields) =>
    app.act('/hooks/toy', { hook_event_name, session_id: 't', place: '/work/shop', ...fields });
  const page = await open(app.url);

  const step = { n: '1', verb: 'scribble', file: '/work/shop/cart.js' };
  await fire('asked', { text: 'Tidy the cart' });
  await fire('doing', { step });
  await textIn(cardOf(page, 't')).toMatch(/PROCESSING.*\[shop\].*Tidy the cart.*scribble cart\.js/);
  await fire('did', { step, text: '12 lines' });
  await fire('asking', { text: 'the old cart' });
  await textIn(cardOf(page, 't')).toMatch(/WAITING.*Permission for erase.*the old cart.*Answer in the terminal/);
  await fire('said', { text: 'It is tidy.' });
  writeFileSync(
    join(user.home, '.toy/t.jsonl'),
    `${JSON.stringify({ when: Date.now(), n: 'r1', read: 1200, wrote: 300 })}\n`,
  );
  await textIn(cardOf(page, 't')).toMatch(/IDLE.*It is tidy\..*1\.5k tokens/);

  await visit(page, `${app.url}/agents/1`);
  await textIn(page.locator('.turn')).toMatch(/Tidy the cart.*scribble cart\.js.*It is tidy\./);
  await textIn(page.locator('#files')).toBe('Files written 1 cart.js');
  await visit(page, `${app.url}/insights`);
  await textIn(page.locator('#by-model')).toContain('toy-1 1.5k');
  await textIn(page.locator('#tools')).toContain('scribble');

  const refusal = 'Headspace cannot steer Toy.';
  expect(await app.session('t')).toMatchObject({ cli: 'toy', unavailable: { prompt: refusal } });
  expect(await (await app.act('/api/sessions/t/prompt', { text: 'More' })).json()).toMatchObject({ message: refusal });
});
