import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { bearer } from '../support/socket.ts';

test('a container is forgotten once pruning has taken all that it left, and this machine never is', async () => {
  const app = await testApp({ env: { HEADSPACE_SERVER_MACHINE: 'desk' } });
  const from = (name) => ({ ...bearer(app.ingestToken()), 'x-headspace-machine': name });
  await app.post('/hook/session-end', { session_id: 'a' }, from('finished'));
  await app.post('/hook/session-start', { session_id: 'b' }, from('running'));
  const { tracker, store, machines } = app.parts;
  const later = Date.now() + 1000;
  const namesAfterPruning = async () => {
    await tracker.commit(() => machines.forgetBefore(later));
    return store.machines.all().map(({ name }) => name);
  };

  await tracker.commit((batch) => batch.forgetEnded(later, 100));
  expect(await namesAfterPruning()).toEqual(['desk', 'finished', 'running']);
  await tracker.commit(() => store.retention.prune(later, 100));
  expect(await namesAfterPruning()).toEqual(['desk', 'running']);
});
