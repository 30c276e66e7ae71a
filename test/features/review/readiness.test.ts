import { expect, test } from 'vitest';
import { isCheck } from '../../../src/adapters/checks.ts';
import { repository } from '../../support/git.ts';
import { bash } from '../../support/requests.ts';
import { transcriptApp } from '../../support/transcripts.ts';
import { newUser } from '../../support/user.ts';
import { begin, changesOf, contentsOf } from './support.ts';

const FILE = Array.from({ length: 20 }, (_, n) => `line ${n}\n`).join('');

test('two agents are warned of uncommitted work in one file, and then only if their commits would not merge', async () => {
  const user = newUser();
  const repo = repository(user, { 'cart.js': FILE });
  const [tax, sale] = [repo.worktree('tax'), repo.worktree('sale')];
  const app = await transcriptApp({ user });
  const [one, two] = [await begin(app, tax.path, 'a'), await begin(app, sale.path, 'b')];
  const conflicts = () =>
    expect.poll(async () => [
      (await app.session('a')).changes.conflicts_with,
      (await app.session('b')).changes.conflicts_with,
    ]);

  await one.turn(() => tax.write({ 'cart.js': FILE.replace('line 1\n', 'tax\n') }));
  await two.turn(() => sale.write({ 'cart.js': FILE.replace('line 18\n', 'sale\n') }));
  await conflicts().toEqual([[2], [1]]);
  expect(await app.page('/agents/1')).toMatch(/Uncommitted work may conflict with agent 02 : cart\.js/);

  await one.turn(() => tax.commit());
  await two.turn(() => sale.commit());
  await conflicts().toEqual([[], []]);

  sale.commit({ 'cart.js': FILE.replace('line 1\n', 'sale\n') });
  const before = contentsOf(repo.path);
  await two.turn();
  await conflicts().toEqual([[2], [1]]);
  expect((await app.page('/')).match(/Conflicts with agent \d+ : cart\.js/g)).toHaveLength(2);
  expect(contentsOf(repo.path)).toEqual(before);

  await two.hook('SessionEnd');
  await conflicts().toEqual([[], []]);
  await one.turn(() => repo.commit({ 'cart.js': 'rewritten\n' }));
  await expect.poll(() => app.page('/')).toMatch(/Conflicts with main: cart\.js/);
});

test('what an agent has only from the main branch is no conflict with another, and a merge shows on the merged card', async () => {
  const user = newUser();
  const repo = repository(user, { 'a.js': 'a\n', 'b.js': 'b\n' });
  const [tax, gone] = [repo.worktree('tax'), repo.worktree('gone')];
  const app = await transcriptApp({ user });
  await begin(app, gone.path, 'gone');
  repo.git('worktree', 'remove', gone.path);
  const [onMain, old] = [await begin(app, repo.path, 'main'), await begin(app, tax.path, 'old')];
  await old.turn(() => tax.commit({ 'a.js': 'tax\n' }));
  await onMain.turn(() => repo.commit({ 'a.js': 'main\n', 'b.js': 'main\n' }));
  const sale = repo.worktree('sale');
  const fresh = await begin(app, sale.path, 'fresh');
  await fresh.turn(() => sale.write({ 'b.js': 'sale\n' }));
  const changesOn = (id) => expect.poll(async () => (await app.session(id)).changes);
  await changesOn('fresh').toMatchObject({ files: 1 });
  await old.turn(() => tax.write({ 'c.js': 'c\n' }));
  await changesOn('old').toMatchObject({ files: 2, conflicts_with: [2] });
  await changesOn('main').toMatchObject({ conflicts_with: [3] });
  await changesOn('fresh').toMatchObject({ conflicts_with: [] });

  await fresh.turn(() => sale.commit());
  await changesOn('fresh').toMatchObject({ ahead: 1 });
  await onMain.turn(() => repo.git('merge', '-q', 'sale'));
  await changesOn('fresh').toMatchObject({ ahead: 0, files: 0 });
  expect((await changesOf(app, '', 'main')).notes).toEqual([
    'This includes commits that came in by a pull, a merge or a rebase.',
  ]);
});

test("a card tells of the turn's last test command if it failed, and of a pull request that the session opened", async () => {
  const user = newUser();
  const app = await transcriptApp({ user });
  const { turn, hook } = await begin(app, repository(user, {}).path);
  let calls = 0;
  const run = (name, command, more) => hook(name, bash(command, { tool_use_id: `${calls++}`, ...more }));
  const URL = 'https://github.com/acme/shop/pull/';
  await turn(async () => {
    await run('PostToolUse', 'npm run build');
    await run('PostToolUseFailure', 'cd api && npm test', { error: 'Exit code 1' });
    await run('PostToolUse', 'npm test | tail');
    await run('PostToolUse', 'npm test', { tool_response: { backgroundTaskId: 'b' } });
    await run('PostToolUse', 'git push && gh pr create --fill', { tool_response: { stdout: `${URL}12\n` } });
    await run('PostToolUse', 'gh pr list', { tool_response: { stdout: `${URL}3\n` } });
  });
  expect(await app.session('s')).toMatchObject({ failed_check: 'cd api && npm test', pull_request: `${URL}12` });
  expect(await app.page('/')).toMatch(/failed: cd api.*Pull request #12/);
  await turn(() => run('PostToolUseFailure', 'grep test a.txt', { error: 'Exit code 1' }));
  expect(await app.session('s')).toMatchObject({ failed_check: null, pull_request: `${URL}12` });
});

test.each([
  ...[
    'pytest -x',
    'CI=1 pnpm --filter web test:unit',
    'uv run python -m pytest',
    './gradlew :app:testDebug',
    'cargo +nightly clippy',
    'make',
    'scripts/test',
    'sh test.sh',
    'node --test',
    'set -o pipefail; timeout 60 npx vitest run | tail',
    "# Run what's there\ncd api\nnpm test 2>&1\n",
    '(cd api && npm test) && echo done',
  ].map((line) => [line, true]),
  ...[
    'test -f a',
    'npm ci',
    'npm install jest',
    'git commit -m "fix; make it build"',
    'cat scripts/test',
    'ls build',
    'go mod tidy',
    'echo pytest',
    'npm test 2>&1 | tail',
    'npm test; echo done',
    'npm test || true',
    'npm test &',
    'make clean',
    "cat > notes <<'END'\nmake\nEND",
  ].map((line) => [line, false]),
])('%s runs tests or a build: %s', (line, expected) => {
  expect(isCheck(line)).toBe(expected);
});

test('a branch that is merged into a shared checkout puts no conflict on those who did not write it', async () => {
  const user = newUser();
  const repo = repository(user, { 'a.js': 'a\n', 'b.js': 'b\n' });
  const [five, nine] = [repo.worktree('five'), repo.worktree('nine')];
  const app = await transcriptApp({ user });
  const [idle, writer] = [await begin(app, repo.path, 'idle'), await begin(app, repo.path, 'writer')];
  const late = await begin(app, nine.path, 'late');
  five.commit({ 'a.js': 'five\n' });
  repo.git('merge', '-q', 'five');
  await writer.turn(async () => {
    repo.commit({ 'b.js': 'mine\n' });
    await writer.hook('PostToolUse', {
      tool_name: 'Write',
      tool_use_id: 'w',
      tool_input: { file_path: `${repo.path}/b.js` },
    });
  });
  await idle.turn();
  await expect.poll(async () => (await app.session('idle')).changes.files).toBe(2);
  await late.turn(() => nine.commit({ 'a.js': 'nine\n', 'b.js': 'nine\n' }));

  const conflictsOf = (id) => app.parts.tracker.session(app.parts.machines.localId, id).notes.review.conflicts;
  await expect
    .poll(() => ['idle', 'writer', 'late'].map(conflictsOf))
    .toMatchObject([
      [],
      [{ agent_id: 3, paths: ['b.js'] }],
      [
        { branch: 'main', paths: ['a.js', 'b.js'] },
        { agent_id: 2, paths: ['b.js'] },
      ],
    ]);
});

test('an uncommitted change in a shared checkout warns each session there, whoever wrote the file before', async () => {
  const user = newUser();
  const repo = repository(user, { 'a.js': 'a\n' });
  const tax = repo.worktree('tax');
  const app = await transcriptApp({ user });
  const [writer, other, far] = [
    await begin(app, repo.path, 'writer'),
    await begin(app, repo.path, 'other'),
    await begin(app, tax.path, 'far'),
  ];
  await writer.turn(() =>
    writer.hook('PostToolUse', {
      tool_name: 'Write',
      tool_use_id: 'w',
      tool_input: { file_path: `${repo.path}/a.js` },
    }),
  );
  await expect.poll(async () => (await app.session('writer')).files_written).toHaveLength(1);
  await other.turn(() => repo.write({ 'a.js': 'by sed\n' }));
  await far.turn(() => tax.write({ 'a.js': 'tax\n' }));
  await expect.poll(async () => (await app.session('other')).changes.conflicts_with).toEqual([3]);
});
