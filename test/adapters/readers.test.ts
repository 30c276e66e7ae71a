import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reader as codexReader } from '../../src/adapters/codex/transcripts/reader.ts';
import { reader as geminiReader } from '../../src/adapters/gemini/transcripts/reader.ts';
import { testApp } from '../support/app.ts';
import { product } from '../support/product.ts';
import { appendTranscript } from '../support/stand-in.ts';
import { newUser } from '../support/user.ts';

const file = () => ({ path: '/none/chats/a.jsonl', sessionId: 's', memo: {}, callStart() {} });

test('a prompt to Gemini CLI that speaks of a snapshot is a prompt', () => {
  const text = 'Why does my parser choke on <state_snapshot> tags?';
  const { events } = geminiReader(file())({
    id: '1',
    type: 'user',
    timestamp: '2026-01-01T00:00:00Z',
    content: [{ text }],
  });
  expect(events.flatMap(({ facts }) => facts)).toMatchObject([{ kind: 'turn-started', text }]);
});

test("the answer to Codex's secret question is not kept", () => {
  const read = codexReader(file());
  const questions = [
    { id: 'pin', question: 'PIN?', isSecret: true },
    { id: 'city', question: 'City?' },
  ];
  const answers = { pin: { answers: ['hunter2'] }, city: { answers: ['Oslo'] } };
  const call = {
    type: 'function_call',
    call_id: 'c',
    name: 'request_user_input',
    arguments: JSON.stringify({ questions }),
  };
  read({ type: 'response_item', payload: call });
  const output = { type: 'function_call_output', call_id: 'c', output: JSON.stringify({ answers }) };
  const kept = JSON.stringify(read({ type: 'response_item', ordinal: 2, payload: output }));
  expect([kept.includes('hunter2'), kept.includes('Oslo')]).toEqual([false, true]);
});

test('a Gemini CLI run that is imported just after its end has a finished turn', async () => {
  const [user, at] = [newUser(), Date.now() - 5000];
  const lines = [
    { sessionId: 's' },
    { id: 'p', type: 'user', content: 'Go' },
    { id: 'r', type: 'gemini', model: 'm', content: 'Gone.' },
  ];
  const file = join(user.home, '.gemini/tmp/shop/chats/session-1.jsonl');
  appendTranscript(
    file,
    lines.map((line) => ({ ...line, timestamp: new Date(at) })),
  );
  await product(user).run(['import']);
  expect((await (await testApp({ user })).get('/api/sessions/s/turns')).turns).toMatchObject([{ outcome: 'done' }]);
});
