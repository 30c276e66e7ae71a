import { DatabaseSync } from '@photostructure/sqlite';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { commandFor, installed, SILENT, waiting } from '../support/hooks.ts';
import { product } from '../support/product.ts';
import { until } from '../support/wait.ts';

const KILLS = 20;
const SESSIONS = ['a', 'b', 'c', 'd', 'e'];
const PER_ROUND = 20;
const PER_SESSION = KILLS * PER_ROUND;

// Arguments: session, first number, last number. Every tenth event is one that is POSTed too.
const SENDER = `
  n=$2
  while [ "$n" -le "$3" ]; do
    if [ $((n % 10)) = 0 ]; then hook=$POSTED; else hook=$WRITTEN; fi
    /bin/sh -c "$hook" <<END || exit
{"session_id":"$1","cwd":"/work/$1","tool_name":"Read","tool_use_id":"t$n","n":$n}
END
    n=$((n + 1))
  done`;

test('2,000 events are each stored once and in order, though the server is killed 20 times', {
  timeout: 600_000,
}, async () => {
  const user = await installed();
  const headspace = product(user);
  const env = {
    ...user.env,
    CLAUDE_PID: String(process.pid),
    POSTED: commandFor(user, 'Notification'),
    WRITTEN: commandFor(user, 'PostToolUse'),
  };
  const send = (session: string, first: number) =>
    execa('/bin/sh', ['-c', SENDER, 'sender', session, `${first}`, `${first + PER_ROUND - 1}`], {
      env,
      extendEnv: false,
    });
  const received = async () => (await headspace.get('/hook/status')).events_received;

  // Each session's rounds follow one another, so what a kill leaves unsent runs on into the next start.
  let senders = SESSIONS.map(() => Promise.resolve());
  for (let round = 0; round < KILLS; round++) {
    await headspace.start();
    senders = senders.map(async (earlier, index) => {
      await earlier;
      expect(await send(SESSIONS[index], round * PER_ROUND + 1)).toMatchObject(SILENT);
    });
    const killAt = round * PER_ROUND * SESSIONS.length + 5 + ((round * 37) % 60);
    await until(async () => (await received()) >= killAt, `event ${killAt}`);
    await headspace.stop('SIGKILL');
  }
  await headspace.start();
  await Promise.all(senders);
  await until(() => waiting(user).length === 0, 'an empty outbox');
  expect(await headspace.get('/hook/status')).toMatchObject({ events_received: 2000, problems: [] });
  await headspace.stop();

  const database = new DatabaseSync(user.paths.database, { readOnly: true });
  const numbers = (session: string, order: string) =>
    database
      .prepare(`SELECT data ->> 'n' AS n FROM events WHERE session_id = ? AND n IS NOT NULL ORDER BY ${order}`)
      .all(session)
      .map(({ n }) => n);
  const all = Array.from({ length: PER_SESSION }, (_, index) => index + 1);
  // By id they are in the order of their times, and by seq in that of their commits.
  for (const session of SESSIONS) expect([numbers(session, 'id'), numbers(session, 'seq')]).toEqual([all, all]);
  expect(database.prepare('PRAGMA integrity_check').get().integrity_check).toBe('ok');
  database.close();
});
