// Past transcripts, in the shapes that Claude Code writes.
import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../../src/lib/clock.ts';
import { words } from './words.ts';

/** The bytes of output of the tool calls in each turn. A transcript has each output twice. */
const OUTPUT_SIZES = [100, 300, 300, 1000, 1000, 2000, 4000, 8000, 16_000];
// The real CLI adds about this much of its own for each request to the model, and at the start of a session.
const [REQUEST_BYTES, OPENING_BYTES] = [1200, 150_000];

const textOf = (length: number): string => words(length).replace(/(.{60}\S*) /g, '$1\n');

interface Corpus {
  sessions: number;
  bytesEach: number;
  daysAgo?: number;
}

/** Writes sessions over 50 projects, and gives their ids and size. */
export function writeTranscripts(
  projects: string,
  { sessions, bytesEach, daysAgo = 10 }: Corpus,
): { sessionIds: string[]; bytes: number } {
  const sessionIds: string[] = [];
  let total = 0;
  let at = Date.now() - daysAgo * DAY_MS;
  for (let index = 0; index < sessions; index++) {
    const [sessionId, project] = [randomUUID(), `project-${index % 50}`];
    const folder = join(projects, `-work-${project}`);
    const file = join(folder, `${sessionId}.jsonl`);
    const line = (type: string, fields: object): string => {
      at += 500;
      const common = { parentUuid: randomUUID(), isSidechain: false, uuid: randomUUID(), timestamp: new Date(at) };
      const session = {
        userType: 'external',
        entrypoint: 'cli',
        cwd: `/work/${project}`,
        sessionId,
        version: '2.1.358',
        gitBranch: 'main',
      };
      return `${JSON.stringify({ ...common, type, ...fields, ...session })}\n`;
    };
    sessionIds.push(sessionId);
    mkdirSync(folder, { recursive: true });
    for (const goal = total + bytesEach; total < goal; ) {
      const opens = total === goal - bytesEach && bytesEach > OPENING_BYTES;
      const text = opens
        ? line('attachment', { attachment: { text: textOf(OPENING_BYTES) } })
        : turn(line, goal - total);
      appendFileSync(file, text);
      total += text.length;
    }
    utimesSync(file, at / 1000, at / 1000);
  }
  return { sessionIds, bytes: total };
}

function turn(line: (type: string, fields: object) => string, room: number): string {
  const reply = (content: object, stop_reason: string): string =>
    line('api-request', { request: words(REQUEST_BYTES - 300) }) +
    line('assistant', {
      requestId: `req_${randomUUID()}`,
      message: {
        id: `msg_${randomUUID()}`,
        role: 'assistant',
        model: 'claude-opus-4-5',
        content: [content],
        stop_reason,
        usage: {
          input_tokens: 3,
          cache_creation_input_tokens: 900,
          cache_read_input_tokens: 40_000,
          output_tokens: 180,
        },
      },
    });
  let text = line('user', { promptId: randomUUID(), message: { role: 'user', content: textOf(200) } });
  for (const size of OUTPUT_SIZES.filter((size) => size * 10 < room)) {
    const [id, stdout] = [`toolu_${randomUUID()}`, textOf(size)];
    text += reply({ type: 'tool_use', id, name: 'Bash', input: { command: textOf(60) } }, 'tool_use');
    const content = [{ type: 'tool_result', tool_use_id: id, content: stdout }];
    text += line('user', { message: { role: 'user', content }, toolUseResult: { stdout, stderr: '' } });
  }
  return text + reply({ type: 'text', text: textOf(600) }, 'end_turn');
}
