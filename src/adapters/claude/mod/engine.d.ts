// The part of Claude Code's API for mods that register.js uses.

export interface Order {
  id: string;
  session_id: string;
  expiresAt: number;
  kind: string;
  text?: string;
  when?: string;
}

export interface Outcome {
  status: 'done' | 'refused' | 'failed';
  detail?: string;
}

interface Usage {
  context: { window: number };
  rateLimits: unknown[];
  cost?: { usd: number; hasUnknownPrice?: true };
}

interface ToolUse {
  result?: { backgroundedByTurnAbort?: boolean; backgroundTaskId?: string };
}

export interface Engine {
  clock: { now(): Promise<number>; sleep(ms: number): Promise<void>; after(ms: number, run: () => unknown): void };
  command: { run(command: { command: string; args: string }): Promise<unknown> };
  env: { get(name: string): Promise<string | undefined> };
  http: { fetch(url: string, init: object): Promise<{ status: number; text: string }> };
  prompt: { submit(prompt: { text: string; asUser: true; wait: boolean }): Promise<{ drop?: string }> };
  session: { id(): Promise<string>; usage(): Promise<Usage>; messages(): Promise<{ toolUses: ToolUse[] }[]> };
  tool: { call(call: { tool: string; task_id: string | undefined }): Promise<unknown> };
  turn: { abort(turn: { turnId: string }): Promise<void> };
}

interface Event {
  turnId: string;
  agentId?: string;
  isInteractive?: boolean;
  message?: { name?: string };
}

type Hook = ($: Engine, event: Event, next: (event: Event) => unknown) => unknown;

export interface On {
  (name: string, hook: Hook): void;
  (name: string, matcher: object, hook: Hook): void;
}
