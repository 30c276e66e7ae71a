import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';

test('a session that is stored as changes reads back as it was, and its changes stay few', async () => {
  const app = await testApp();
  const { receive, machines, tracker, store } = app.parts;
  const send = (name: string, payload: object) =>
    receive({ name, payload: { session_id: 's1', ...payload }, machineId: machines.localId, trusted: true });
  const write = (turn: number) => ({
    tool_name: 'Write',
    tool_use_id: `call-${turn}`,
    tool_input: { file_path: `/work/shop/${(turn * 7) % 40}.js` },
  });

  for (let turn = 0; turn < 150; turn++) {
    const events = [
      ['UserPromptSubmit', { prompt: `Turn ${turn}` }],
      ['PreToolUse', write(turn)],
      ['PermissionRequest', write(turn)],
      ['PostToolUse', write(turn)],
      [turn % 50 === 49 ? 'SessionEnd' : 'Stop', {}],
      ['SessionStart', { source: 'resume', cwd: '/work/shop' }],
    ];
    for (const [name, payload] of events) {
      await send(name, payload);
      expect(store.sessions.get(machines.localId, 's1')).toEqual(tracker.card(1));
    }
  }
  expect(store.sql.get('SELECT count(*) AS count FROM session_changes').count).toBeLessThan(200);
  expect(store.sql.all('SELECT * FROM request_inputs')).toEqual([]);
});
