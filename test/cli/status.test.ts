import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { boardText } from '../../src/cli/status-board.ts';
import { testApp } from '../support/app.ts';
import { product } from '../support/product.ts';

const PLAIN = { columns: Infinity, colour: false };
const inProject = (name: string) => ({ session_id: name, cwd: `/home/dev/${name}` });

async function fleet() {
  const app = await testApp();
  const { hook } = app;
  await hook('UserPromptSubmit', { ...inProject('api'), prompt: 'Run the tests' });
  await hook('PreToolUse', { ...inProject('api'), tool_name: 'Bash', tool_input: { command: 'npm test' } });
  await hook('PermissionRequest', { ...inProject('shop'), tool_name: 'Bash', tool_input: { command: 'make deploy' } });
  await hook('StopFailure', { ...inProject('infra'), error: 'rate_limit' });
  await hook('Stop', { ...inProject('docs'), last_assistant_message: 'All links resolve.' });
  for (const name of ['SessionStart', 'SessionEnd']) await hook(name, inProject('old'));
  return app;
}

test('the board leads with who needs the user, and for what', async () => {
  const { stdout, exitCode } = await product((await fleet()).user).run(['status']);
  expect(exitCode).toBe(0);
  expect(stdout.split('\n').map((line) => line.replace(/ +\d+s +/, ' ').replace(/ +/g, ' '))).toEqual([
    '2 need you · 1 working · 1 idle · 1 ended',
    '',
    'permission #2 shop Bash: make deploy',
    'failed #3 infra rate_limit',
    'done #4 docs All links resolve.',
    'working #1 api Run the tests Bash: npm test',
    'ended #5 old',
  ]);
});

test('a prompt that is also the title is said once', async () => {
  const app = await testApp();
  await app.hook('UserPromptSubmit', { ...inProject('shop'), prompt: 'Add a cart' });
  expect(boardText(await app.agents(), Date.now(), PLAIN)).toMatch(/shop {2}Add a cart$/);
});

test('--json gives the counts, and the agents as the API does', async () => {
  const app = await fleet();
  const { stdout } = await product(app.user).run(['status', '--json']);
  const counts = { needs_you: 2, working: 1, idle: 1, ended: 1 };
  expect(JSON.parse(stdout)).toEqual({ counts, agents: await app.agents() });
});

test("an agent's text cannot steer the terminal", async () => {
  const app = await testApp();
  const command = 'ls \x1b]0;title\x07 \x9b2J \u202eexe.txt\rrm';
  await app.hook('PermissionRequest', { ...inProject('shop'), tool_name: 'Bash', tool_input: { command } });
  const { run } = product(app.user);
  const [text, json] = await Promise.all([run(['status']), run(['status', '--json'])]);
  expect((text.stdout + json.stdout).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  expect(JSON.parse(json.stdout).agents[0].requests[0].tool_input.command).toBe(command);
});

test('on a terminal, lines are coloured and cut to its width', async () => {
  const board = boardText(await (await fleet()).agents(), Date.now(), { columns: 44, colour: true });
  expect(board).toContain('\x1b[33mpermission');
  const widths = board.split('\n').map((line) => stripVTControlCharacters(line).length);
  expect(Math.max(...widths)).toBe(44);
});

test('an ended agent leaves the list after ten minutes, and an empty board says what to do', async () => {
  const agents = await (await fleet()).agents();
  expect(boardText(agents, Date.now() + 11 * 60_000, PLAIN)).not.toContain('#5');
  expect(boardText([], Date.now(), PLAIN)).toContain('Start Claude Code');
});

test('with no server it fails, and says how to start one', async () => {
  const { exitCode, stdout, stderr } = await product().run(['status', '--json']);
  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: '' });
  expect(stderr).toContain('headspace.js serve');
});
