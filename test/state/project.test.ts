import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { rulesApp, target } from '../features/rules/support.ts';
import { transcriptLines } from '../support/lines.ts';
import { transcriptApp } from '../support/transcripts.ts';
import { newUser } from '../support/user.ts';

function repositoryAt({ env }, root: string, worktree?: string) {
  mkdirSync(root, { recursive: true });
  const git = (...args: string[]) =>
    execaSync('git', ['-c', 'user.name=Dev', '-c', 'user.email=dev@example.com', ...args], {
      cwd: root,
      env,
      extendEnv: false,
    });
  git('init', '-q');
  git('commit', '-q', '--allow-empty', '-m', 'First');
  if (worktree) git('worktree', 'add', '-q', worktree);
  return { root, worktree: worktree ?? null };
}

test("a worktree is its repository's project, and its own name still matches a rule and a filter", async () => {
  const [user, hook] = [newUser(), await target()];
  const repository = repositoryAt(user, join(user.home, 'shop'), join(user.home, 'shop-tax'));
  const names = ['shop', 'shop-tax', repository.root];
  const rules = [...names, 'blog', '*home*'].map((project) => ({
    name: project,
    when: { event: 'Stop', project },
    do: { webhook: hook.url },
  }));
  const app = await rulesApp(rules, { user });
  await app.hook('Stop', { session_id: 's', cwd: repository.worktree });
  await app.hook('Stop', { session_id: 'elsewhere', cwd: '/work/other' });
  await app.settle();

  expect(await app.get('/api/sessions/s')).toMatchObject({ project: 'shop', repository });
  expect(await app.get('/api/sessions/elsewhere')).toMatchObject({ project: 'other', repository: null });
  expect(hook.requests.map(({ body }) => body.rule).sort()).toEqual(names.toSorted());
  for (const project of names)
    expect(await app.events({ project, type: 'Stop' }), project).toMatchObject([{ session_id: 's', project: 'shop' }]);
});

test('a session follows a move into a worktree, and one that Claude Code made is known by its path alone', async () => {
  const app = await transcriptApp();
  const { root, worktree } = repositoryAt(app.user, join(app.user.home, 'shop'), join(app.user.home, 'tax'));
  await app.hook('SessionStart', { session_id: 's', cwd: root });
  expect((await app.session('s')).repository).toEqual({ root, worktree: null });
  await app.hook('Stop', { session_id: 's', cwd: worktree });
  expect(await app.session('s')).toMatchObject({ project: 'shop', repository: { root, worktree } });

  await app.hook('SessionStart', { session_id: 'gone', cwd: '/gone/blog/.claude/worktrees/fix' });
  expect(await app.session('gone')).toMatchObject({ project: 'blog', repository: { root: '/gone/blog' } });
});

test('pages tell two projects of one name apart', async () => {
  const app = await transcriptApp();
  for (const owner of ['acme', 'globex']) {
    const { root } = repositoryAt(app.user, join(app.user.home, owner, 'api'));
    const { prompt, reply } = transcriptLines(Date.now, root);
    expect(await app.write(owner, [prompt('Go'), reply('Done')])).toMatchObject({
      project: 'api',
      repository: { root },
    });
  }
  for (const path of ['/', '/insights', '/logging'])
    expect(await app.page(path), path).toMatch(/acme\/api.*globex\/api|globex\/api.*acme\/api/);
  expect(await app.events({ project: join(app.user.home, 'acme/api'), type: 'Stop' })).toMatchObject([
    { session_id: 'acme' },
  ]);
  expect(await app.events({ project: 'api', type: 'Stop' })).toHaveLength(2);
});

test('an empty .git folder makes no repository', async () => {
  const app = await transcriptApp();
  mkdirSync(join(app.user.home, '.git'));
  await app.trustedHook('Stop', { session_id: 's', cwd: app.user.home });
  expect(await app.session('s')).toMatchObject({ repository: null });
});
