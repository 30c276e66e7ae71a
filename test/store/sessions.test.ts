import { expect, test } from 'vitest';
import { reducerOptions } from '../../src/state/reducer.ts';
import { Tracker } from '../../src/tracker/tracker.ts';
import { testApp } from '../support/app.ts';

test('a session reads back as it was, from its saved state and the log, wherever a crash comes', async () => {
  const app = await testApp();
  const { receive, machines, tracker, store, config } = app.parts;
  const afterCrash = () => new Tracker({ ...app.parts, options: reducerOptions(config) }).card(1);
  let unsaved = 0;
  const send = (name: string, payload: object) =>
    receive({ name, payload: { session_id: 's1', ...payload }, machineId: machines.localId, trusted: true });
  const write = (turn: number) => ({
    tool_name: 'Write',
    tool_use_id: `call-${turn}`,
    tool_input: { file_path: `/work/shop/${(turn * 7) % 40}.js` },
  });

  for (let turn = 0; turn < 60; turn++) {
    const events = [
      ['UserPromptSubmit', { prompt: `Turn ${turn}` }],
      ['PreToolUse', write(turn)],
      ...(turn % 3 === 0 ? [['PermissionRequest', write(turn)]] : []),
      ['PostToolUse', write(turn)],
      [turn % 50 === 49 ? 'SessionEnd' : 'Stop', {}],
      ['SessionStart', { source: 'resume', cwd: '/work/shop' }],
    ];
    for (const [name, payload] of events) {
      await send(name, payload);
      expect(afterCrash()).toEqual(tracker.card(1));
      unsaved += Number(store.sessions.get(machines.localId, 's1').lastHookAt < tracker.card(1).lastHookAt);
    }
  }
  expect(unsaved).toBeGreaterThan(120);
  expect(store.sql.all('SELECT * FROM request_inputs')).toEqual([]);
});
