// A made-up CLI, with words of its own for everything. It can be neither answered nor steered.

import { basename, join } from 'node:path';

const KINDS = { asked: 'prompt', doing: 'call-started', did: 'call-ended', asking: 'request', said: 'turn-ended' };

function factOf(name, { text, step }) {
  const call = step && {
    id: step.n,
    tool: step.verb,
    category: 'edit',
    subject: step.file,
    fingerprint: null,
    paths: [step.file],
  };
  const request = {
    id: 'ask',
    reason: 'permission_prompt',
    tool: 'erase',
    subject: text,
    fingerprint: null,
    selectedIndex: null,
  };
  return {
    asked: { kind: 'turn-started', author: 'user', text },
    doing: { kind: 'call-started', call, input: step },
    did: { kind: 'call-ended', call, outcome: 'ok', basis: 'report', result: text },
    asking: { kind: 'request-opened', request },
    said: { kind: 'turn-ended', outcome: 'done', text },
  }[name];
}

export function toyAdapter(env) {
  const root = join(env.HOME, '.toy');
  return {
    cli: 'toy',
    label: 'Toy',
    hooks: {
      events: Object.keys(KINDS).map((name) => ({ name, slug: name })),
      translate: ({ name, payload, raw, channel }) => ({
        facts: [factOf(name, payload)],
        attributes: { cwd: payload.place },
        exact: { input: { what: raw.text }, grants: [] },
        line: { kind: KINDS[name], type: name, data: payload, summary: payload.text ?? '', channel },
      }),
    },
    transcripts: {
      roots: () => [root],
      folders: () => [root],
      sessionOf: (path) => /^(.+)\.jsonl$/.exec(basename(path))?.[1],
      reader:
        () =>
        ({ when, n, read, wrote }) => ({
          at: when,
          events: [],
          replies: [
            {
              id: n,
              model: 'toy-1',
              bills: [{ input: read, output: wrote, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0 }],
            },
          ],
        }),
    },
  };
}
