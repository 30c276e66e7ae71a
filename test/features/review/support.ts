import { hash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { report } from '../../support/requests.ts';

/** Starts a session in a folder, and waits until git has been asked about it. */
export async function begin(app, cwd: string, session_id = 's') {
  await report(app, 'SessionStart', { session_id, cwd });
  await expect.poll(async () => (await app.session(session_id)).changes).not.toBe(null);
  let turns = 0;
  const hook = (name, fields = {}) => report(app, name, { session_id, cwd, prompt_id: `${turns}`, ...fields });
  return {
    hook,
    async turn(work = async () => {}) {
      turns++;
      await hook('UserPromptSubmit', { prompt: 'Work' });
      await work();
      await hook('Stop', { last_assistant_message: 'Done.' });
    },
  };
}

export const withToken = (app, path: string) =>
  fetch(app.url + path, { headers: { authorization: `Bearer ${app.token()}` } });
export const changesOf = async (app, query = '', id = 's') =>
  (await withToken(app, `/api/sessions/${id}/changes?${query}`)).json();
export const listed = ({ files }) => files.map((it) => `${it.status} ${it.path} +${it.insertions} -${it.deletions}`);

/** Every file under a folder, with its mode and a hash of its bytes. */
export function contentsOf(folder: string) {
  return readdirSync(folder, { withFileTypes: true, encoding: 'buffer' }).flatMap((entry) => {
    const path = Buffer.concat([Buffer.from(`${folder}/`), entry.name]);
    if (entry.isDirectory()) return [String(path), ...contentsOf(join(folder, String(entry.name)))];
    return `${path} ${lstatSync(path).mode} ${entry.isSymbolicLink() ? readlinkSync(path) : hash('sha1', readFileSync(path))}`;
  });
}
