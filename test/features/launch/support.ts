import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { addProgram } from '../../support/hooks.ts';
import { transcriptLines } from '../../support/lines.ts';
import { ownTmux } from '../../support/own-tmux.ts';
import { appendTranscript } from '../../support/stand-in.ts';
import { newUser } from '../../support/user.ts';
import { until } from '../../support/wait.ts';

/** A user whose `claude` notes its folder and arguments, and then runs `rest`. */
export function userWith(rest = 'exec cat') {
  const user = newUser({ env: { SHELL: '/bin/sh' } });
  const tmux = ownTmux(user);
  addProgram(user, 'claude', `printf '%s\\0' "$PWD" "$SECRET" "$@" > ~/ran.tmp; mv ~/ran.tmp ~/ran; ${rest}`);
  writeFileSync(join(user.home, '.profile'), 'export SECRET=from-the-profile\n');
  const file = join(user.home, 'ran');
  const ran = () =>
    until(() => existsSync(file) && readFileSync(file, 'utf8').split('\0').slice(0, -1), 'claude to run');
  return { user, tmux, ran };
}

export const start = async (app, task) => (await app.act('/api/sessions', task)).json();
// No process has this pid and start.
export const GONE = { process: { pid: 4_000_000, start: '1' }, entrypoint: 'cli' };

/** Session `id` has run in `origin`'s process, in the user's home, and has a transcript that ends in `last`. */
export async function ranOnce(
  app,
  id,
  origin,
  { ago = 1000, notes = {}, last = [], reason = 'other', claudeFolder = '.claude', whileLive = async () => {} } = {},
) {
  const { tracker, machines } = app.parts;
  const { home } = app.user;
  const transcriptPath = join(home, claudeFolder, 'projects', home.replace(/\W/g, '-'), `${id}.jsonl`);
  const lines = transcriptLines(() => Date.now() - 1000, home);
  const seen = {
    cli: 'claude',
    machineId: machines.localId,
    sessionId: id,
    delivery: 'live',
    trusted: true,
    source: 'hook',
  };
  const facts = [
    { kind: 'turn-started', author: 'user', text: 'Hello' },
    { kind: 'noted', notes },
  ];
  const attributes = { ...origin, cwd: home, transcriptPath, permissionMode: 'acceptEdits' };
  await tracker.submit({ ...seen, at: Date.now() - ago, facts, attributes });
  await whileLive();
  await tracker.submit({ ...seen, at: Date.now(), facts: [{ kind: 'ended', reason, abrupt: reason === 'other' }] });
  appendTranscript(transcriptPath, [lines.prompt('Hello'), ...last]);
}
