import { expect, test } from 'vitest';
import { contextApp } from './support.ts';

const CART = { file_path: '/work/shop/cart.js' };

async function colliding() {
  const app = await contextApp({ env: { HEADSPACE_CONTEXT_COLLISION_WINDOW: '60' } });
  await app.claude('a').succeed('Write', CART);
  await app.clock.advance(30_000);
  await app.claude('b').succeed('Edit', CART);
  return app;
}

async function partners(app, afterMs = 500) {
  await app.clock.advance(afterMs);
  const pairs = (await app.agents()).flatMap(({ session_id, collisions }) =>
    collisions.map((other) => `${session_id} ${other.session_id} ${other.path}`),
  );
  return pairs.sort();
}

test('both cards name the file until the earlier write is too old', async () => {
  const app = await colliding();
  await app.claude('c').succeed('Read', CART);
  await app.claude('d').fail('Write', CART);
  await app.claude('e', { machineId: 'another' }).succeed('Write', CART);
  expect(await partners(app)).toEqual(['a b /work/shop/cart.js', 'b a /work/shop/cart.js']);
  expect(await partners(app, 29_000)).toHaveLength(2);
  expect(await partners(app, 1000)).toEqual([]);
});

test('a collision ends with either session', async () => {
  const app = await colliding();
  expect(await partners(app)).toHaveLength(2);
  await app.claude('a').report('SessionEnd');
  expect(await partners(app)).toEqual([]);
});
