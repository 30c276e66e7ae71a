import { ask, bash, QUESTIONS, RULE, report } from './requests.ts';

/** Reports hooks for one session, in a project of the same name. */
export function agent(app, name: string, project = name) {
  const identity = { session_id: name, cwd: `/work/${project}`, prompt_id: undefined };
  const fire = (event: string, fields = {}) => report(app, event, { ...identity, ...fields });
  return {
    fire,
    prompt: (prompt: string) => fire('UserPromptSubmit', { prompt }),
    stop: (last_assistant_message = 'Done.') => fire('Stop', { last_assistant_message }),
    /** Starts a call, and resolves to a function that ends it. */
    async call(tool_name: string, tool_input: object) {
      const call = { tool_name, tool_input, tool_use_id: crypto.randomUUID() };
      await fire('PreToolUse', call);
      return (event = 'PostToolUse', more = {}) => fire(event, { ...call, ...more });
    },
    /** A request that can be answered from the page, for as long as the test lasts. */
    async ask(call: object) {
      const request = await ask(app, { ...identity, prompt_id: `${name}-turn`, ...call });
      request.outcome().catch(() => undefined);
    },
  };
}

export const COMMAND = 'npx prisma migrate deploy --schema prisma/schema.prisma';
export const ERROR = 'API Error: 429 This request would exceed your rate limit.';
const EDIT = {
  file_path: '/work/edit/src/cart.js',
  old_string: 'const total = sum(items);\nreturn total;',
  new_string: 'const total = sum(items) - discount;\nreturn total;',
};

/** Eight agents: four kinds of request, a failure, and one each that is finished, working and idle. */
export async function mixedFleet(app) {
  const start = async (name: string, prompt: string) => {
    const started = agent(app, name);
    await started.prompt(prompt);
    return started;
  };
  await (await start('command', 'Migrate the staging database')).ask(bash(COMMAND));
  await (await start('edit', 'Apply the discount')).ask({ tool_name: 'Edit', tool_input: EDIT });
  await (await start('question', 'Set up storage')).ask({
    tool_name: 'AskUserQuestion',
    tool_input: { questions: QUESTIONS.slice(0, 1) },
  });
  await (await start('plan', 'Plan offline mode')).ask({
    tool_name: 'ExitPlanMode',
    tool_input: { plan: '## Offline\n\n1. Cache reads\n2. Queue writes\n3. Replay them on reconnect' },
  });
  await (await start('failed', 'Upgrade the providers')).fire('StopFailure', {
    error: 'rate_limit',
    last_assistant_message: ERROR,
  });
  await (await start('finished', 'Check the links')).stop('All **142** links resolve.');
  const working = await start('working', 'Find the race');
  await (await working.call('Read', { file_path: '/work/working/e2e/checkout.ts' }))();
  await working.call('Bash', { command: 'npm test' });
  await agent(app, 'idle').fire('SessionStart');
}

/** Eight agents that need the user, some for as much as a real one asks. Each function brings one in. */
export function demandingFleet(app) {
  const lines = (count: number, line: (number: number) => string) =>
    Array.from({ length: count }, (_, index) => line(index + 1)).join('\n');
  const options = ['SQLite', 'Postgres', 'MySQL', 'Redis'].map((label) => ({
    label,
    description: `Keep it in ${label}`,
  }));
  const always = { permission_suggestions: [RULE] };
  const asked = {
    plan: { tool_name: 'ExitPlanMode', tool_input: { plan: lines(14, (step) => `${step}. Move one more table`) } },
    command: bash(`${COMMAND} && git push --force-with-lease origin release/refunds`, always),
    question: { tool_name: 'AskUserQuestion', tool_input: { questions: [{ question: 'Which database?', options }] } },
    write: {
      tool_name: 'Write',
      tool_input: { file_path: '/work/write/a.js', content: lines(12, (n) => `step(${n});`) },
    },
    edit: { tool_name: 'Edit', tool_input: EDIT },
    fetch: { tool_name: 'WebFetch', tool_input: { url: 'https://example.com/pricing', prompt: 'List the plans' } },
    clean: bash('rm -rf node_modules dist', always),
  };
  const after = (name: string, act) => async () => {
    const started = agent(app, name);
    await started.prompt(`Get on with the ${name}`);
    await act(started);
  };
  return [
    ...Object.entries(asked).map(([name, call]) => after(name, (started) => started.ask(call))),
    after('failed', (started) => started.fire('StopFailure', { error: 'rate_limit', last_assistant_message: ERROR })),
  ];
}

/** Text with no place to break, in every field that a card shows. */
export async function wordyFleet(app) {
  const long = (word: string, times = 60) => word.repeat(times);
  const start = async (name: string) => {
    const started = agent(app, long(name, 20), long('project-', 20));
    await started.fire('UserPromptSubmit', { prompt: long('Unbroken'), tmux_pane: long('pane', 20) });
    await started.prompt(long('A prompt that goes on. '));
    return started;
  };
  await (await start('a')).ask(bash(`${long('echo-')}\n${long('ls\n')}`));
  await (await start('b')).ask({
    tool_name: `mcp__${long('tool', 30)}`,
    tool_input: { [long('key')]: long('v', 30_000) },
  });
  await (await start('c')).ask({ tool_name: 'Write', tool_input: { file_path: long('/dir'), content: long('code') } });
  await (await start('d')).fire('StopFailure', { error: long('error_'), last_assistant_message: long('Failure') });
  await (await start('e')).stop(`# ${long('Reply')}\n\n${long('- item\n')}`);
  await (await start('f')).call(long('Tool', 30), { command: long('command') });
}
