import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { claudePaths } from '../../adapters/claude/paths.ts';
import type { App } from '../../app.ts';
import type { Ignored } from '../../hooks/receiver.ts';
import type { JsonObject } from '../../lib/json.ts';
import { isoTime } from '../../lib/text.ts';
import { hasTranscripts } from '../../polling/transcript-files.ts';
import type { OwnChange } from '../../tracker/change.ts';
import type { Role } from './cast.ts';
import { checkoutFolder } from './checkout.ts';

const WINDOW = 200_000;
const FRESH_CONTEXT = 21_000;
const FULL_CONTEXT = 135_000;

/** Stands in for one Claude Code process: it sends the hooks, and writes the transcript lines that carry usage. */
export class SampleSession {
  readonly id = randomUUID();
  readonly cwd: string;
  readonly #parts: App['parts'];
  readonly #role: Role;
  readonly #transcript: string;
  #tokens = FRESH_CONTEXT;

  constructor(parts: App['parts'], role: Role) {
    this.#parts = parts;
    this.#role = role;
    this.cwd = role.hasCheckout ? checkoutFolder(parts.env, role.project) : `/home/dev/${role.project}`;
    const folder = join(claudePaths(parts.env).projects, this.cwd.replaceAll('/', '-'));
    mkdirSync(folder, { recursive: true });
    this.#transcript = join(folder, `${this.id}.jsonl`);
  }

  get isFull(): boolean {
    return this.#tokens > FULL_CONTEXT;
  }

  fill(at: number): void {
    this.#tokens = Math.max(this.#tokens, FULL_CONTEXT);
    this.reply(at, 2000);
  }

  compact(): void {
    this.#tokens = FRESH_CONTEXT;
  }

  hook(name: string, at: number, fields: JsonObject): Promise<OwnChange | Ignored> {
    const payload = {
      session_id: this.id,
      transcript_path: this.#transcript,
      cwd: this.cwd,
      hook_event_name: name,
      model: this.#role.model,
      context_window: { context_window_size: WINDOW },
      ...fields,
    };
    const { receive, machines } = this.#parts;
    return receive({ name, payload, at, machineId: machines.localId, trusted: true, origin: { entrypoint: 'cli' } });
  }

  /** Ends as the probe finds a session whose process was killed. No process has this pid. */
  async cutOff(at: number): Promise<void> {
    const { tracker, machines, adapters } = this.#parts;
    await tracker.submit({
      ...{ cli: adapters.usual.cli, machineId: machines.localId, sessionId: this.id, at },
      ...{
        source: 'process',
        delivery: 'backlog',
        trusted: true,
        attributes: { process: { pid: 2 ** 30, start: '0' } },
      },
      facts: [{ kind: 'ended', reason: 'process_gone', abrupt: true }],
    });
  }

  /** Resolves once all that it has sent and written is stored. */
  async settle(): Promise<void> {
    this.#parts.tracker.flush();
    const adapter = this.#parts.adapters.usual;
    if (hasTranscripts(adapter)) await this.#parts.poller.reader.read(this.id, () => [this.#transcript], { adapter });
  }

  /** A reply of the model that adds `tokens` to the context. */
  reply(at: number, tokens: number): void {
    const usage = {
      input_tokens: 4,
      output_tokens: Math.round(tokens / 6),
      cache_read_input_tokens: this.#tokens,
      cache_creation_input_tokens: tokens,
    };
    this.#tokens += tokens;
    const { model, branch } = this.#role;
    const content = [{ type: 'thinking', thinking: '' }];
    const line = {
      type: 'assistant',
      sessionId: this.id,
      timestamp: isoTime(at),
      cwd: this.cwd,
      gitBranch: branch,
      message: { id: `msg_${randomUUID()}`, role: 'assistant', model, content, stop_reason: 'tool_use', usage },
    };
    appendFileSync(this.#transcript, `${JSON.stringify(line)}\n`);
  }
}
