import { describe, expect, test } from 'vitest';
import { storyOf } from '../../../src/views/agent/story.ts';
import { testApp } from '../../support/app.ts';
import { replay } from '../../support/replay.ts';

function stepText(step) {
  if (step.kind === 'subagent') return `[${step.type}: ${[...step.steps.map(stepText), step.report].join(', ')}]`;
  if (step.kind !== 'call') return `${step.kind}: ${step.text}`;
  return [step.tool, step.status, step.subagent && stepText(step.subagent)].filter(Boolean).join(' ');
}

const turnsIn = ({ recent, settled }) =>
  [...settled, ...recent].map((turn) => [turn.prompt ?? `(${turn.notification})`, ...turn.steps.map(stepText)]);

const storyIn = ({ parts }, range = {}) => storyOf(parts, parts.tracker.card(1), range);

/** Events are handed in together, and so are committed together. */
async function session() {
  const app = await testApp();
  const { receive, machines } = app.parts;
  const send = (...events: [string, object?][]) =>
    Promise.all(
      events.map(([name, fields]) =>
        receive({ name, payload: { session_id: 's', ...fields }, machineId: machines.localId, trusted: true }),
      ),
    );
  return { send, story: (range = {}) => storyIn(app, range) };
}

const bash = (id: string, fields = {}) => ({
  tool_name: 'Bash',
  tool_input: { command: id },
  tool_use_id: id,
  ...fields,
});
const turn = (prompt: string, reply = 'Done'): [string, object][] => [
  ['UserPromptSubmit', { prompt }],
  ['Stop', { last_assistant_message: reply }],
];

describe.each([true, false])('recordings of the real CLI, with hooks: %s', (hooks) => {
  test.each(
    Object.entries({
      'queued-prompt': [
        ['Explain the cart', 'reply: It sums the prices.'],
        ['And what about shipping?', 'reply: There is none yet.'],
      ],
      'background-subagent': [
        [
          'Audit the tests in the background',
          'Agent ok [general-purpose: Bash ok, None are flaky.]',
          'reply: The audit is under way.',
        ],
        ['(None are flaky.)', 'reply: The audit found nothing.'],
      ],
      'tool-failure': [['Run the linter', 'Bash failed', 'Read failed', 'reply: The linter found one problem.']],
      'interrupt-tool': [['Run the slow tests', 'text: Running them.', 'Bash interrupted', 'note: Interrupted']],
      'auto-compact': [
        ['What does this project do?', 'reply: It is a small web shop.'],
        ['Run the tests', 'Bash ok', 'note: Context compacted', 'reply: The tests pass.'],
      ],
    }),
  )('%s reads turn by turn', async (name, turns) => {
    const { app } = await replay('2.1.358', name, { hooks });
    expect(turnsIn(storyIn(app))).toEqual(turns);
  });
});

test('a call that was denied is not shown as a failure, though the transcript calls it an error', async () => {
  const { app } = await replay('2.1.358', 'print-mode', { hooks: true });
  expect(turnsIn(storyIn(app))[0].slice(1, 3)).toEqual(['Bash ok', 'Bash denied']);
});

test('a call with no result is running, then waiting, and has no result once its turn is over', async () => {
  const { send, story } = await session();
  const status = () => story().recent[0].steps[0].status;
  await send(['UserPromptSubmit'], ['PreToolUse', bash('a')]);
  expect(status()).toBe('running');
  await send(['PermissionRequest', bash('a', { tool_use_id: undefined })]);
  expect(status()).toBe('waiting');
  await send(['Interrupt']);
  expect(status()).toBe('lost');
});

test('a result makes one row with its start, whichever comes first, and with no id too', async () => {
  const { send, story } = await session();
  const nameless = bash('b', { tool_use_id: undefined });
  await send(['PostToolUse', bash('a')], ['PreToolUse', bash('a')], ['PreToolUse', nameless]);
  await send(['PostToolUseFailure', nameless]);
  expect(story().recent[0].steps.map(stepText)).toEqual(['Bash ok', 'Bash failed']);
});

test('parallel subagents go under the calls that their results name', async () => {
  const { send, story } = await session();
  const task = (id: string) => ({ tool_name: 'Agent', tool_use_id: id, tool_input: { description: id } });
  const agent = (agent_id: string) => ({ agent_id, agent_type: 'general-purpose', last_assistant_message: agent_id });
  await send(
    ['PreToolUse', task('first')],
    ['PreToolUse', task('second')],
    ['SubagentStop', agent('y')],
    ['SubagentStop', agent('x')],
    ['PostToolUse', { ...task('first'), tool_response: { agentId: 'x' } }],
    ['PostToolUse', { ...task('second'), tool_response: { agentId: 'y' } }],
  );
  expect(story().recent[0].steps.map(({ subject, subagent }) => [subject, subagent.report])).toEqual([
    ['first', 'x'],
    ['second', 'y'],
  ]);
});

function pagesOf(story) {
  const pages = [story()];
  while (pages.at(-1).earlier) pages.push(story({ before: pages.at(-1).earlier }));
  return pages.reverse().map(turnsIn);
}

test('pages hold whole turns, and together every turn once', async () => {
  const { send, story } = await session();
  const prompts = Array.from({ length: 45 }, (_, index) => `Turn ${index}`);
  await send(...prompts.flatMap((prompt) => turn(prompt)));
  const pages = pagesOf(story);
  expect(pages.map(({ length }) => length)).toEqual([5, 20, 20]);
  expect(pages.flat()).toEqual(prompts.map((prompt) => [prompt, 'reply: Done']));
});

test('long replies make a page shorter', async () => {
  const { send, story } = await session();
  await send(...['a', 'b', 'c'].flatMap((prompt) => turn(prompt, 'word '.repeat(12_000))));
  expect(pagesOf(story).map(({ length }) => length)).toEqual([1, 1, 1]);
});

test('a turn too long for a page is split, and a call that spans the split has its result', async () => {
  const { send, story } = await session();
  const others = Array.from({ length: 250 }, (_, index) => ['PostToolUse', bash(`call-${index}`)]);
  await send(['UserPromptSubmit', { prompt: 'Go' }], ['PreToolUse', bash('slow')], ...others);
  await send(['PostToolUseFailure', bash('slow')]);
  const [first, ...rest] = pagesOf(story).flat();
  expect(story().recent).toMatchObject([{ prompt: null, continued: true }]);
  expect(first.slice(0, 3)).toEqual(['Go', 'Bash failed', 'Bash ok']);
  expect([first, ...rest].flat().filter((step) => step === 'Bash ok')).toHaveLength(250);
});

test('the recent turns reach back to one whose subagent still runs, and read the same alone', async () => {
  const { send, story } = await session();
  const background_tasks = [{ id: 'x', type: 'subagent' }];
  const launched = { tool_name: 'Agent', tool_response: { status: 'async_launched', agentId: 'x' } };
  await send(...turn('a'), ['UserPromptSubmit', { prompt: 'b' }], ['PostToolUse', launched]);
  await send(['SubagentStart', { agent_id: 'x', agent_type: 'Explore' }], ['Stop', { background_tasks }]);
  await send(...turn('c'), ...turn('d'));
  const { recent, recentFrom } = story();
  expect(recent.map(({ prompt }) => prompt)).toEqual(['b', 'c', 'd']);
  expect(story({ from: recentFrom }).recent).toEqual(recent);
});
