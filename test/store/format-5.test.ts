import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import { fireHook, installed, SILENT } from '../support/hooks.ts';
import { product } from '../support/product.ts';
import { until } from '../support/wait.ts';

const COPIES = 600;
const KEPT = 'id, seq, at, machine_id, session_id, project, type, source, trusted, delivery, summary, data';

function query(file: string, sql: string) {
  const database = new DatabaseSync(file, { timeout: 5000 });
  try {
    return database.prepare(sql).all();
  } finally {
    database.close();
  }
}

test('an upgrade that is killed again and again shows its progress, and loses no event, session or hook', async () => {
  const headspace = product(await installed());
  const { user } = headspace;
  const file = user.paths.database;
  mkdirSync(user.paths.home, { recursive: true });
  copyFileSync(shippedFile('test/fixtures/format-5/headspace.db'), file);
  query(
    file,
    `WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ${COPIES})
     INSERT INTO events SELECT id - n * 1e8, seq + n * 1000, at - n * 1e5, machine_id, session_id, project, type, source,
       trusted, roads, twin, summary, data, delivery FROM events, copies`,
  );
  const before = query(file, `SELECT ${KEPT} FROM events ORDER BY id`);

  const starts = [];
  // A kill can come late, and only the last one may find the upgrade done.
  for (const percent of [0, 20, 40, 90]) {
    const server = headspace.run(['serve']);
    let output = '';
    server.stderr.on('data', (chunk) => {
      output += chunk;
      if (Number(output.match(/\d+(?=%)/g)?.at(-1)) >= percent) server.kill('SIGKILL');
    });
    expect(await fireHook(user, 'UserPromptSubmit', { prompt: `At ${percent}` })).toMatchObject(SILENT);
    await until(() => output.includes('%'), 'the progress');
    expect(await server).toMatchObject({ signal: 'SIGKILL' });
    expect(output).toContain(`of ${before.length.toLocaleString('en')} events upgraded`);
    starts.push(Number(output.match(/\d+(?=%)/)));
  }
  expect(starts.at(-1)).toBeGreaterThanOrEqual(40);

  await headspace.start();
  const prompts = await headspace.events({ session_id: 'a', type: 'UserPromptSubmit' });
  expect(prompts.map(({ summary }) => summary)).toEqual(['At 0', 'At 20', 'At 40', 'At 90']);
  const replies = JSON.parse(readFileSync(shippedFile('test/fixtures/format-5/replies.json'), 'utf8'));
  const { machine: _, ...earlier } = replies['/api/sessions/earlier'];
  expect(await headspace.session('earlier')).toMatchObject(earlier);
  await headspace.stop();
  const lastSeq = before.reduce((highest, { seq }) => Math.max(highest, seq), 0);
  expect(query(file, `SELECT ${KEPT} FROM events WHERE seq <= ${lastSeq} ORDER BY id`)).toEqual(before);
  expect(query(file, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
});
