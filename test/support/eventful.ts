import { join } from 'node:path';
import type { testApp } from './app.ts';
import { transcriptLines } from './lines.ts';
import { report } from './requests.ts';
import { appendTranscript } from './stand-in.ts';

type App = Awaited<ReturnType<typeof testApp>>;

/** Reports a finished tool call, which fails if it has an `error`. */
export async function reportCall(app: App, tool_name: string, tool_input: object, fields = {}) {
  const call = { tool_name, tool_input, tool_use_id: crypto.randomUUID(), ...fields };
  await report(app, 'PreToolUse', call);
  await report(app, 'error' in fields ? 'PostToolUseFailure' : 'PostToolUse', { duration_ms: 1500, ...call });
}

/** Gives agent 1 one of everything that its page and Insights show, each with `text` in it. Resolves to its brief. */
export async function eventfulSession(app: App, text: string): Promise<string> {
  const cwd = `/work/${text.replaceAll('/', '')}`;
  await report(app, 'UserPromptSubmit', { session_id: 'earlier', cwd, prompt: `Earlier ${text}` });
  await report(app, 'SessionEnd', { session_id: 'earlier', cwd });
  await report(app, 'UserPromptSubmit', {
    cwd,
    prompt: `Fix ${text}`,
    context_window: { context_window_size: 200_000 },
  });
  await reportCall(app, 'TodoWrite', { todos: [{ content: `Plan ${text}`, status: 'in_progress' }] });
  await reportCall(app, 'Edit', { file_path: `${cwd}/cart.js`, old_string: 'same\nold', new_string: `same\n${text}` });
  await reportCall(app, 'Bash', { command: `make ${text}` }, { error: `No rule for ${text}` });
  await reportCall(app, `mcp__shop__${text}`, { [text]: text }, { tool_response: text });

  const task = { tool_name: 'Agent', tool_use_id: 'task', tool_input: { description: text, subagent_type: 'Explore' } };
  const agent = { agent_id: 'helper', agent_type: 'Explore' };
  await report(app, 'PreToolUse', task);
  await report(app, 'SubagentStart', agent);
  await reportCall(app, 'Grep', { pattern: text }, agent);
  await report(app, 'SubagentStop', { ...agent, last_assistant_message: `Found ${text}` });
  await report(app, 'PostToolUse', { ...task, tool_response: { status: 'completed', agentId: 'helper' } });

  const file = join(app.user.paths.projects, '-work', 's.jsonl');
  const replies = ['claude-sonnet-4-5', `new ${text}`].map((model, index) => {
    const { line } = transcriptLines(() => app.parts.clock.now() - 2000 + index * 1000, cwd);
    const usage = { input_tokens: 130_000 + index * 10_000, output_tokens: 0 };
    return line('assistant', { gitBranch: text, message: { id: `reply-${index}`, model, content: [], usage } });
  });
  appendTranscript(file, replies, app.parts.clock.now());
  await app.parts.poller.reader.read('s', () => [file]);

  await report(app, 'PreCompact', { trigger: 'auto' });
  const answer = await app.parts.context.answer(await report(app, 'SessionStart', { source: 'compact' }));
  const table = '| File | Lines |\n|---|--:|\n| cart.js | 2 |';
  await report(app, 'Stop', { last_assistant_message: `# Done\n\n**Fixed** ${text}\n\n${table}\n\n~~~\n${text}\n~~~` });
  return answer.hookSpecificOutput.additionalContext;
}
