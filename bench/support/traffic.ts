// Hook events like those of a working session.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { timed } from './measure.ts';
import { words } from './words.ts';

type Payload = { session_id: string; hook_event_name: string } & Record<string, unknown>;

const PAYLOAD_BYTES = 1024;
const CALLS_PER_TURN = 9;
const agent = new Agent({ keepAlive: true });

/** Endless turns of 20 events, each of about 1 KB: a prompt, nine tool calls and a Stop. */
export function* eventsOf(sessionId: string, project = sessionId): Generator<Payload, never> {
  const cwd = `/work/${project}`;
  for (;;) {
    const common = {
      session_id: sessionId,
      cwd,
      prompt_id: randomUUID(),
      permission_mode: 'default',
      model: 'claude-opus-4-5',
    };
    const event = (name: string, fields: object, filled: (text: string) => object): Payload => {
      const payload = { ...common, hook_event_name: name, ...fields };
      return { ...payload, ...filled(words(PAYLOAD_BYTES - JSON.stringify(payload).length)) };
    };
    yield event('UserPromptSubmit', {}, (prompt) => ({ prompt }));
    for (let step = 0; step < CALLS_PER_TURN; step++) {
      const [tool_name, tool_input] =
        step % 3 === 0
          ? ['Bash', { command: `npm test -- ${words(30)}` }]
          : [step % 3 === 1 ? 'Read' : 'Edit', { file_path: `${cwd}/src/${words(1)}.ts` }];
      const call = { tool_name, tool_input, tool_use_id: `toolu_${randomUUID()}` };
      yield event('PreToolUse', call, (text) => ({ tool_input: { ...tool_input, new_string: text } }));
      yield event('PostToolUse', { ...call, duration_ms: 12 }, (stdout) => ({ tool_response: { stdout } }));
    }
    yield event('Stop', {}, (text) => ({ last_assistant_message: text }));
  }
}

/** The events of several sessions, in rotation. */
export function* eventsOfFleet(size: number): Generator<Payload, never> {
  const sessions = Array.from({ length: size }, (_, index) => eventsOf(randomUUID(), `project-${index}`));
  for (;;) for (const session of sessions) yield session.next().value;
}

export function post(url: string, payload: object): Promise<void> {
  return new Promise((resolve, reject) => {
    const options = { method: 'POST', agent, headers: { 'content-type': 'application/json' } };
    const posting = request(`${url}/hooks`, options, (response) => {
      response
        .resume()
        .on('end', () => (response.statusCode === 200 ? resolve() : reject(new Error(`Got ${response.statusCode}`))));
    });
    posting.on('error', reject).end(JSON.stringify(payload));
  });
}

/** Posts 100 events a second, whether or not the replies keep up, until `over` settles. Gives each reply's time. */
export async function steadyTraffic(
  url: string,
  events: Iterator<Payload, never>,
  over: Promise<unknown>,
): Promise<number[]> {
  let isOver = false;
  const done = over.finally(() => {
    isOver = true;
  });
  const replies: Promise<number>[] = [];
  for (let due = performance.now(); !isOver; due += 10) {
    await sleep(Math.max(0, due - performance.now()));
    const payload = events.next().value;
    replies.push(timed(() => post(url, payload)));
  }
  await done;
  return await Promise.all(replies);
}

/** How many events a second a server accepts from 50 sessions, each of which posts its next as soon as it has a reply. */
export async function sessionRate(url: string, seconds: number): Promise<number> {
  const end = performance.now() + seconds * 1000;
  let accepted = 0;
  const runSession = async (): Promise<void> => {
    for (const events = eventsOf(randomUUID()); performance.now() < end; accepted++)
      await post(url, events.next().value);
  };
  await Promise.all(Array.from({ length: 50 }, runSession));
  return accepted / seconds;
}

/** The same from wrk, which does next to nothing, since it replays requests that were made beforehand. */
export async function replayRate(url: string, seconds: number): Promise<number> {
  const [events, folder] = [eventsOfFleet(50), mkdtempSync(join(tmpdir(), 'hs-bench-'))];
  const [file, script] = [join(folder, 'bodies'), join(import.meta.dirname, 'replay.lua')];
  // A session remembers fewer turns than these, so each is new to it when it comes round again.
  writeFileSync(file, Array.from({ length: 50 * 400 }, () => JSON.stringify(events.next().value)).join('\n'));
  const { stdout } = await execa('wrk', ['-t1', '-c50', `-d${seconds}s`, '-s', script, `${url}/hooks`, '--', file]);
  rmSync(folder, { recursive: true });
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(stdout);
  return Number(/Requests\/sec:\s+([\d.]+)/.exec(stdout)?.[1]);
}

export async function load(url: string): Promise<string> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} gave ${response.status}`);
  return await response.text();
}
