import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';

test('a session id and a directory are enough to walk the four states', async () => {
  const app = await testApp();
  const post = async (slug) => (await app.post(`/hook/${slug}`, { session_id: 'a', cwd: '/work/shop' })).json();

  expect(await post('session-start')).toEqual({
    status: 'ok',
    agent_id: 1,
    state: 'idle',
    state_changed: true,
    is_new_agent: true,
    correlation_method: 'created',
  });
  expect(await post('user-prompt-submit')).toMatchObject({
    agent_id: 1,
    state: 'processing',
    is_new_agent: false,
    correlation_method: 'session_id',
  });
  expect(await post('notification')).toMatchObject({ state: 'processing', state_changed: false });
  expect(await post('stop')).toMatchObject({ state: 'idle', state_changed: true });
  expect(await post('session-end')).toMatchObject({ state: 'ended' });
  expect(await app.session('a')).toMatchObject({ project: 'shop', state: 'ended', source: 'hook', confidence: 'high' });
});
