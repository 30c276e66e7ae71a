import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testApp } from './support/app.ts';

test('a step of the stop that fails is reported, and the others still run', async () => {
  const app = await testApp();
  await app.hook('UserPromptSubmit', { session_id: 'a' });
  const { stop } = app.parts.relay;
  app.parts.relay.stop = () => {
    stop();
    throw new Error('The relay would not stop');
  };

  await expect(app.stop()).rejects.toThrow('The relay would not stop');
  expect(existsSync(app.user.paths.serverInfo)).toBe(false);
  // The lock on the home is the last to go.
  expect(await (await testApp({ user: app.user })).session('a')).toMatchObject({ state: 'processing' });
});
