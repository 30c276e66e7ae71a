// The words in which the sample sessions are written.
import type { JsonObject } from '../../lib/json.ts';

export interface Step {
  tool: string;
  /** A `file_path` is relative to the project. */
  input: JsonObject;
  seconds: number;
  response?: JsonObject;
  error?: string;
  /** It waits for the user before it runs. */
  asks?: boolean;
  subagent?: { type: string; steps: Step[]; report: string };
}

export interface Turn {
  prompt: string;
  steps: Step[];
  reply: string;
  /** Claude Code's name for the API error that ends it. */
  error?: string;
  /** The visitor finds it compacting. Only a compaction in the present gets a snapshot and a brief. */
  fillsContext?: boolean;
}

export const read = (file_path: string): Step => ({ tool: 'Read', input: { file_path }, seconds: 0.04 });

export const grep = (pattern: string): Step => ({ tool: 'Grep', input: { pattern }, seconds: 0.2 });

export const edit = (file_path: string, old_string: string, new_string: string): Step => ({
  tool: 'Edit',
  input: { file_path, old_string, new_string },
  seconds: 0.06,
});

export const write = (file_path: string, content: string): Step => ({
  tool: 'Write',
  input: { file_path, content },
  seconds: 0.05,
});

export const run = (command: string, seconds: number, stdout: string): Step => ({
  tool: 'Bash',
  input: { command },
  seconds,
  response: { stdout, stderr: '' },
});

export const failing = (command: string, seconds: number, error: string): Step => ({
  tool: 'Bash',
  input: { command },
  seconds,
  error: `Exit code 1\n${error}`,
});

export const asking = (step: Step): Step => ({ ...step, asks: true });

export function question(header: string, text: string, choices: Record<string, string>): Step {
  const options = Object.entries(choices).map(([label, description]) => ({ label, description }));
  const questions = [{ header, question: text, options, multiSelect: false }];
  return asking({ tool: 'AskUserQuestion', input: { questions }, seconds: 0.01 });
}

export const plan = (text: string): Step => asking({ tool: 'ExitPlanMode', input: { plan: text }, seconds: 0.01 });

/** The task list, with its first `done` tasks finished and the next one under way. */
export function tasks(subjects: string[], done: number): Step {
  const statusAt = (index: number): string => (index < done ? 'completed' : index > done ? 'pending' : 'in_progress');
  const todos = subjects.map((content, index) => ({ content, status: statusAt(index) }));
  return { tool: 'TodoWrite', input: { todos }, seconds: 0.01 };
}

export const delegate = (type: string, description: string, steps: Step[], report: string): Step => ({
  tool: 'Agent',
  input: { description, prompt: description, subagent_type: type },
  seconds: 0.1,
  subagent: { type, steps, report },
});
