// Checks a real Codex or Gemini CLI session at each step. With RECORD=1 it also saves all that the CLI did, for replay.ts.
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { Connection } from '../../src/adapters/codex/daemon/connection.ts';
import { Threads } from '../../src/adapters/codex/daemon/threads.ts';
import { Titles } from '../../src/adapters/gemini/titles.ts';
import { RECORDINGS } from './recordings.ts';
import { transcriptsUnder, wholeLinesOf } from './token-sums.ts';

const LOOK_EVERY_MS = 40;
// The prompts that a CLI itself writes for the model would be most of a recording.
const LONGEST_TEXT = 400;
const UNREAD = ['world_state', 'message'];

export function recorder(app) {
  const [start, steps, { home }] = [Date.now(), [], app.user];
  const add = (step) => steps.push({ t: Date.now() - start, ...step });
  const linesRead = new Map();

  function before(owner, method: string, note: (...args) => void) {
    const original = owner[method];
    vi.spyOn(owner, method).mockImplementation(function (...args) {
      note(...args);
      return original.apply(this, args);
    });
  }

  function readTranscripts() {
    for (const path of [`${home}/.codex/sessions`, `${home}/.gemini/tmp`].flatMap(transcriptsUnder)) {
      const lines = wholeLinesOf(path);
      const [{ payload, sessionId, kind } = {}] = lines;
      const session_id = kind === 'subagent' ? basename(join(path, '..')) : (sessionId ?? payload?.session_id);
      for (const line of lines.slice(linesRead.get(path) ?? 0))
        if (!UNREAD.includes(line.payload?.type ?? line.type))
          add({ kind: 'transcript', file: relative(home, path), session_id, line });
      linesRead.set(path, lines.length);
    }
  }

  onTestFinished(async ({ task }) => {
    if (task.result.state !== 'fail') return;
    for (const { at, session_id, source, type, summary } of (await app.events()).slice(-25))
      console.log(at.slice(14), session_id?.slice(-4), source, type, summary);
  });
  if (process.env.RECORD) {
    const titles = new Map();
    before(Threads.prototype, 'take', (message) =>
      /status|started|resolved/.test(message.method) || message.id !== undefined ? add({ kind: 'daemon', message }) : 0,
    );

    const { call } = Connection.prototype;
    vi.spyOn(Connection.prototype, 'call').mockImplementation(async function (method, params) {
      const result = await call.call(this, method, params);
      // The daemon knew the thread by the time that it first spoke of it.
      const first = steps.findIndex(({ message }) => message?.params.threadId === params.threadId);
      const known = { t: steps[first]?.t, kind: 'thread', thread: result.thread };
      if (method === 'thread/read' && first >= 0) steps.splice(first, 0, known);
      else if (method === 'thread/read') add({ kind: 'daemon', message: { method: 'thread/started', params: result } });
      return result;
    });
    before(
      Titles.prototype,
      'see',
      (id, title) => titles.get(id) === title || add({ kind: 'title', title: titles.set(id, title).get(id) }),
    );
    before(app.parts.adapters.of({ cli: 'gemini' }).hooks, 'translate', ({ raw, origin }) => {
      readTranscripts();
      add({ kind: 'hook', cli: 'gemini', pid: origin.process?.pid, payload: raw });
    });
    const timer = setInterval(readTranscripts, LOOK_EVERY_MS);
    onTestFinished(() => clearInterval(timer));
  }

  return {
    add,
    /** Waits for a session to be as the CLI's screen has just shown it. */
    async reaches(session_id: string, fields: { state: string; waiting_reason?: string }, note: string) {
      await expect.poll(() => app.session(session_id), { message: note }).toMatchObject(fields);
      add({ kind: 'expect', session_id, state: fields.state, waiting_reason: fields.waiting_reason, note });
      // A replay needs a moment in which the state stands.
      if (process.env.RECORD) await new Promise((resolve) => setTimeout(resolve, 1500));
      return app.session(session_id);
    },
    save(version: string, name: string) {
      if (!process.env.RECORD) return;
      const cut = (_, value) =>
        typeof value === 'string' && value.length > LONGEST_TEXT ? `${value.slice(0, 200)}…` : value;
      const lines = [{ version, started_at: new Date(start) }, ...steps].map(
        (step) => `${JSON.stringify(step, cut)}\n`,
      );
      const text = lines
        .join('')
        .replaceAll(home, '/home/dev')
        .replaceAll(app.user.root, '/tmp/test')
        .replaceAll(basename(app.user.root), 'test')
        .replaceAll(process.cwd(), '/opt/headspace');
      mkdirSync(join(RECORDINGS, version), { recursive: true });
      writeFileSync(join(RECORDINGS, version, `${name}.jsonl`), text);
    },
  };
}
