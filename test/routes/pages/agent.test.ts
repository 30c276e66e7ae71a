import { expect, test, vi } from 'vitest';
import { testApp } from '../../support/app.ts';
import { eventfulSession } from '../../support/eventful.ts';
import { bash, report } from '../../support/requests.ts';

test('no page scans a table that grows with history', async () => {
  const app = await testApp();
  await eventfulSession(app, 'shop');
  await report(app, 'PreToolUse', bash('make', { tool_use_id: 'open' }));
  const { sql } = app.parts.store;
  const spy = vi.spyOn(sql, 'all');
  for (const path of ['/agents/1', '/agents/1/updates?from=1', '/sessions/s?before=9000000000000000', '/insights']) {
    expect((await fetch(app.url + path)).status).toBe(200);
  }
  const steps = [...spy.mock.calls]
    .flatMap(([query, ...values]) => sql.all(`EXPLAIN QUERY PLAN ${query}`, ...values))
    .map(({ detail }) => detail);
  expect(steps.filter((step) => /^SCAN (events|replies|usage|stretches|sessions)\b/.test(step))).toEqual([]);
  for (const index of ['events_by_session', 'state_changes_by_session', 'COVERING INDEX usage_by_time']) {
    expect(steps).toContainEqual(expect.stringContaining(index));
  }
});

test('a session that two machines have is asked for by machine', async () => {
  const app = await testApp();
  const { machines, receive, clock } = app.parts;
  machines.see({ id: 'far', name: 'desktop', kind: 'remote', lastSeenAt: clock.now() });
  await report(app, 'UserPromptSubmit', { prompt: 'Asked here' });
  const payload = { session_id: 's', prompt: 'Asked there' };
  await receive({ name: 'UserPromptSubmit', payload, machineId: 'far', trusted: true });
  expect((await fetch(`${app.url}/sessions/s`)).status).toBe(409);
  const response = await fetch(`${app.url}/sessions/s?machine=desktop`);
  const html = await response.text();
  expect(response.url).toBe(`${app.url}/agents/2`);
  expect([html.includes('Asked there'), html.includes('Asked here')]).toEqual([true, false]);
});
