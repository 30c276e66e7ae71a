// A Codex session that has finished, and a Gemini CLI session that waits in its terminal.

import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CODEX, codexPaths } from '../../adapters/codex/paths.ts';
import { GEMINI, geminiPaths } from '../../adapters/gemini/paths.ts';
import type { App } from '../../app.ts';
import type { JsonObject } from '../../lib/json.ts';
import { isoTime } from '../../lib/text.ts';
import { hasTranscripts } from '../../polling/transcript-files.ts';

type Parts = App['parts'];

const STEP_MS = 4000;

async function codex(parts: Parts): Promise<void> {
  const [id, cwd] = [randomUUID(), '/home/dev/ledger'];
  const item = (fields: JsonObject): [string, JsonObject] => [
    'event_msg',
    { type: 'item_completed', item: { id: randomUUID(), ...fields } },
  ];
  const diff = '@@ -14 +14 @@\n-  return Math.round(cents * rate);\n+  return roundHalfEven(cents * rate);\n';
  const reply = 'Interest now rounds half to even, and the 48 ledger tests pass.';
  const usage = { input_tokens: 61_000, cached_input_tokens: 48_000, output_tokens: 1900 };
  const lines: [string, JsonObject][] = [
    ['session_meta', { id, cwd, history_mode: 'paginated', git: { branch: 'half-even' } }],
    ['event_msg', { type: 'task_started', model_context_window: 258_400 }],
    ['turn_context', { cwd, model: 'gpt-5-codex' }],
    item({ type: 'UserMessage', content: [{ text: 'Round interest the way that banks do' }] }),
    item({
      type: 'FileChange',
      status: 'completed',
      changes: { [`${cwd}/src/interest.ts`]: { type: 'update', unified_diff: diff } },
    }),
    item({ type: 'AgentMessage', content: [{ text: reply }] }),
    ['token_usage_record', { response_id: randomUUID(), usage }],
    ['event_msg', { type: 'task_complete', last_agent_message: reply }],
  ];
  const path = join(codexPaths(parts.env).archive, `rollout-${id}.jsonl`);
  const written = lines.map(([type, payload], ordinal) => ({ ordinal, type, payload }));
  await readIn(parts, { cli: CODEX, id, path }, written);
}

async function gemini(parts: Parts): Promise<void> {
  const [id, cwd] = [randomUUID(), '/home/dev/website'];
  const [prompt, command] = ['Shrink the hero images', 'npx sharp-cli -i public/hero/*.png -o public/hero -f webp'];
  const path = join(geminiPaths(parts.env).projects, 'website', 'chats', `session-${id}.jsonl`);
  const hook = (name: string, fields: JsonObject, at?: number): Promise<unknown> => {
    const payload = { session_id: id, cwd, transcript_path: path, ...fields };
    return parts.receive({ cli: GEMINI, name, payload, at, machineId: parts.machines.localId, trusted: true });
  };
  const toolCalls = [{ id: randomUUID(), name: 'run_shell_command', args: { command }, status: 'scheduled' }];
  const tokens = { input: 34_000, cached: 21_000, output: 400 };
  await hook('BeforeAgent', { prompt }, parts.clock.now() - 2 * STEP_MS);
  await readIn(parts, { cli: GEMINI, id, path }, [
    { sessionId: id },
    { id: randomUUID(), type: 'user', content: [{ text: prompt }] },
    { id: randomUUID(), type: 'gemini', model: 'gemini-2.5-pro', content: '', tokens, toolCalls },
  ]);
  await hook('BeforeTool', { tool_name: 'run_shell_command', tool_input: { command } });
  await hook('Notification', { notification_type: 'ToolPermission', details: { type: 'exec', command } });
}

/** Writes a transcript whose last line has just come, and resolves once it is stored. */
async function readIn(
  parts: Parts,
  { cli, id, path }: Record<'cli' | 'id' | 'path', string>,
  lines: JsonObject[],
): Promise<void> {
  const [adapter, start] = [parts.adapters.of({ cli }), parts.clock.now() - lines.length * STEP_MS];
  const text = lines.map((line, index) => JSON.stringify({ timestamp: isoTime(start + index * STEP_MS), ...line }));
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${text.join('\n')}\n`);
  if (hasTranscripts(adapter)) await parts.poller.reader.read(id, () => [path], { adapter });
}

export const OTHER_CLIS = [codex, gemini];
