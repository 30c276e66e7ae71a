import {
  appendFileSync,
  chmodSync,
  existsSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FakeClock } from '../../support/clock.ts';
import { repository } from '../../support/git.ts';
import { pathWith } from '../../support/hooks.ts';
import { report } from '../../support/requests.ts';
import { transcriptApp } from '../../support/transcripts.ts';
import { newUser } from '../../support/user.ts';
import { pair } from '../relay/support.ts';
import { begin, changesOf, contentsOf, listed, withToken } from './support.ts';

const lines = (count: number, word = 'line') => Array.from({ length: count }, (_, n) => `${word} ${n}\n`).join('');

async function inRepository(files, options = {}) {
  const user = newUser();
  const repo = repository(user, files, options);
  const app = await transcriptApp({ user });
  const patch = async (path, more = {}) =>
    (await app.act('/sessions/s/patch', { base: (await changesOf(app)).base ?? undefined, path, ...more })).text();
  return { user, repo, app, patch, at: (name) => join(repo.path, name) };
}

test('every kind of change is listed, and the repository is byte for byte the same afterwards', async () => {
  const { user, repo, app, patch, at } = await inRepository({
    ...{
      'moved.txt': lines(20),
      'gone.txt': 'a\nb\n',
      'run.sh': 'ls\n',
      'logo.png': Buffer.from([0, 1]),
      'touched.txt': 'same\n',
    },
    ...{ 'dos.txt': 'one\r\ntwo\r\n', '.gitignore': 'secret.env\n', '.gitattributes': 'api.ts linguist-generated\n' },
  });
  const library = repository(user, { 'l.txt': '' }, { name: 'library' });
  repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library.path, 'lib');
  repo.commit();
  await begin(app, repo.path);

  const odd = ['-x *', ':(top)a', 'new\nline', '日本 "é"\t.txt'];
  renameSync(at('moved.txt'), at('there.txt'));
  rmSync(at('gone.txt'));
  chmodSync(at('run.sh'), 0o755);
  utimesSync(at('touched.txt'), 1, 1);
  writeFileSync(join(user.home, 'outside'), 'not for the diff\n');
  symlinkSync('../outside', at('link'));
  writeFileSync(Buffer.concat([Buffer.from(at('latin')), Buffer.from([0xe9])]), 'latin\n');
  repo.write({
    'logo.png': Buffer.from([0, 2]),
    'dos.txt': 'one\r\n2\r\n',
    'secret.env': 'KEY=1\n',
    empty: '',
    'api.ts': '1\n',
  });
  repo.write(Object.fromEntries(odd.map((name, index) => [name, `odd ${index}\n`])));
  repo.git('-C', 'lib', 'commit', '-q', '--allow-empty', '-m', 'More');
  const before = contentsOf(repo.path);

  const changes = await changesOf(app);
  expect(listed(changes).sort()).toEqual(
    [
      ...[...odd, 'api.ts', 'link', 'latin\ufffd'].map((name) => `added ${name} +1 -0`),
      ...['added empty +0 -0', 'deleted gone.txt +0 -2', 'renamed there.txt +0 -0'],
      ...['dos.txt +1 -1', 'lib +1 -1', 'logo.png +0 -0', 'run.sh +0 -0'].map((rest) => `modified ${rest}`),
    ].sort(),
  );
  expect(Object.fromEntries(changes.files.map((file) => [file.path, file]))).toMatchObject({
    ...{
      link: { kind: 'symlink' },
      lib: { kind: 'submodule' },
      'logo.png': { kind: 'binary' },
      'api.ts': { kind: 'generated' },
    },
    ...{ 'run.sh': { mode_change: '100644 → 100755' }, 'there.txt': { renamed_from: 'moved.txt' } },
  });
  for (const [index, name] of odd.entries()) expect((await patch(name)).match(/odd \d/g)).toEqual([`odd ${index}`]);
  expect(await patch('link')).toContain('../outside');
  expect(await patch('dos.txt')).not.toContain('␍');
  for (const path of ['link', '../outside', 'secret.env'])
    expect(await patch(path)).not.toMatch(/not for the diff|KEY/);
  expect(contentsOf(repo.path)).toEqual(before);
});

test('no program that the config names is run, by a diff or by a trial merge', async () => {
  const { user, repo, app, patch } = await inRepository({
    'a.txt': 'a\n',
    '.gitattributes': '* filter=f diff=d merge=m\n',
  });
  const tree = repo.worktree('tax');
  tree.commit({ 'a.txt': 'b\n' });
  repo.commit({ 'a.txt': 'c\n' });
  tree.write({ 'a.txt': 'd\n', 'new.txt': 'new\n' });
  const [program, ran] = [join(user.root, 'program'), join(user.root, 'ran')];
  writeFileSync(program, `#!/bin/sh\ntouch ${ran}\n`, { mode: 0o755 });
  symlinkSync(program, join(repo.path, '.git/hooks/post-index-change'));
  const keys =
    'diff.external diff.d.textconv diff.d.command filter.f.clean filter.f.smudge filter.f.process merge.m.driver core.fsmonitor core.pager pager.diff';
  for (const key of keys.split(' ')) repo.git('config', key, program);
  for (const key of ['filter.f.required', 'merge.renormalize', 'core.splitIndex']) repo.git('config', key, 'true');
  const [before, changedAt] = [contentsOf(repo.path), statSync(tree.path).mtimeMs];

  await begin(app, tree.path);
  expect(listed(await changesOf(app))).toEqual(['modified a.txt +1 -1', 'added new.txt +1 -0']);
  expect(await patch('a.txt')).toMatch(/removed.*>a<.*added.*>d</s);
  await expect.poll(() => app.page('/')).toMatch(/Conflicts with main: a\.txt/);
  expect(contentsOf(repo.path)).toEqual(before);
  // A file that came and went would show in its folder's time.
  expect(statSync(tree.path).mtimeMs).toBe(changedAt);

  appendFileSync(join(repo.path, '.git/config'), `[filter "caf\xe9"]\nclean = ${program}\n`, 'latin1');
  writeFileSync(join(tree.path, '.gitattributes'), '* filter=caf\xe9\n', 'latin1');
  expect((await changesOf(app)).message).toMatch(/not UTF-8/);
  expect(existsSync(ran)).toBe(false);
});

test.each(['main', 'production'])(
  'on a branch the base is where it left %s, and on that branch where the session began',
  async (branch) => {
    const { repo, app } = await inRepository({ 'a.txt': 'a\n' }, { branch });
    const start = repo.git('rev-parse', 'HEAD');
    const { turn } = await begin(app, repo.path);
    await turn(() => [repo.commit({ 'b.txt': 'b\n' }), repo.write({ 'a.txt': 'A\nB\n' })]);
    await expect
      .poll(() => app.session('s'))
      .toMatchObject({
        changes: { files: 2, insertions: 3, deletions: 1, uncommitted: true, ahead: 1, conflicts_with: [] },
      });
    expect(await changesOf(app)).toMatchObject({ base: start, base_kind: 'session_start' });
    expect(listed(await changesOf(app, 'uncommitted=true'))).toEqual(['modified a.txt +2 -1']);

    const fork = repo.git('rev-parse', 'HEAD');
    repo.git('checkout', '-q', '-b', 'a-feature');
    repo.commit();
    repo.git('worktree', 'add', '-q', `${repo.path}-2`, branch);
    repo.git('-C', `${repo.path}-2`, 'commit', '-q', '--allow-empty', '-m', 'Later');
    expect(await changesOf(app)).toMatchObject({
      base: fork,
      base_kind: 'merge_base',
      main_branch: branch,
      files: [{ path: 'a.txt' }],
    });
    repo.git('checkout', '-q', '--detach');
    expect(await changesOf(app)).toMatchObject({ base: fork, notes: ['HEAD is detached.'] });
  },
);

test('the main branch of a clone is the one that its remote names', async () => {
  const { user, repo, app } = await inRepository({ 'a.txt': 'a\n' }, { branch: 'master' });
  repo.git('checkout', '-q', '-b', 'develop');
  repo.commit({ 'b.txt': 'b\n' });
  repo.git('clone', '-q', '.', '../clone');
  for (const args of [
    ['branch', 'master', 'origin/master'],
    ['checkout', '-q', '-b', 'tax'],
  ])
    repo.git('-C', '../clone', ...args);
  await begin(app, join(user.home, 'clone'));
  expect(await changesOf(app)).toMatchObject({ main_branch: 'develop', files: [] });
});

test('a session that began while no server ran is based where HEAD was then', async () => {
  const user = newUser({ env: { GIT_COMMITTER_DATE: '2026-06-01T10:00:00Z' } });
  const repo = repository(user, { 'a.txt': 'a\n' });
  user.env.GIT_COMMITTER_DATE = '2026-06-01T11:30:00Z';
  repo.commit({ 'b.txt': 'b\n' });
  const app = await transcriptApp({ user, clock: new FakeClock(Date.parse('2026-06-01T12:00Z')) });
  const payload = { session_id: 's', cwd: repo.path, prompt: 'Work' };
  await app.parts.receive({
    name: 'UserPromptSubmit',
    payload,
    at: Date.parse('2026-06-01T11:00Z'),
    machineId: app.parts.machines.localId,
    trusted: true,
  });
  expect(listed(await changesOf(app))).toEqual(['added b.txt +1 -0']);
});

test('a repository with no commits, and a rebase in progress, are named as such', async () => {
  const { repo, app } = await inRepository(undefined);
  await begin(app, repo.path);
  repo.write({ 'a.txt': 'a\n' });
  expect(await changesOf(app)).toMatchObject({
    base: null,
    files: [{ status: 'added' }],
    notes: ['This repository has no commits yet.'],
  });
  repo.commit();
  expect(listed(await changesOf(app))).toEqual(['added a.txt +1 -0']);

  repo.git('branch', 'tax');
  repo.commit({ 'a.txt': 'main\n' });
  repo.git('checkout', '-q', 'tax');
  repo.commit({ 'a.txt': 'tax\n' });
  expect(() => repo.git('rebase', 'main')).toThrow();
  const before = contentsOf(repo.path);
  const changes = await changesOf(app);
  expect([listed(changes), changes.notes]).toEqual([
    ['modified a.txt +4 -0'],
    [expect.stringContaining('A rebase is in progress')],
  ]);
  expect(contentsOf(repo.path)).toEqual(before);
});

test('a repository whose objects are named by SHA-256 is read too', async () => {
  const { repo, app, patch } = await inRepository({ 'a.txt': 'a\n' }, { hash: 'sha256' });
  await begin(app, repo.path);
  repo.write({ 'a.txt': 'b\n', 'new.txt': 'fresh\n' });
  expect(listed(await changesOf(app))).toEqual(['modified a.txt +1 -1', 'added new.txt +1 -0']);
  expect(await patch('new.txt')).toContain('fresh');
});

test('a checkout that is shared or was dirty says so, and marks what this session wrote', async () => {
  const { repo, app, at } = await inRepository({});
  repo.write({ 'mine.txt': "the user's\n" });
  const { turn, hook } = await begin(app, repo.path);
  await begin(app, repo.path, 'other');
  await turn(() => {
    repo.write({ 'its.txt': 'its\n' });
    return hook('PostToolUse', { tool_name: 'Write', tool_use_id: 'w', tool_input: { file_path: at('its.txt') } });
  });
  const files = [
    { path: 'its.txt', written_by_session: true },
    { path: 'mine.txt', written_by_session: false },
  ];
  expect(await changesOf(app)).toMatchObject({ shared_with: [2], dirty_at_start: 1, files });
});

test('where git cannot or may not be run, the reason is given and the card has no figures', async () => {
  const { user, repo, app } = await inRepository({});
  const tree = repo.worktree('tax');
  const { turn } = await begin(app, tree.path);
  await turn(() => repo.git('worktree', 'remove', tree.path));
  expect((await changesOf(app)).message).toBe(`The checkout ${tree.path} is gone.`);
  await expect.poll(async () => (await app.session('s')).changes).toBe(null);

  await app.hook('SessionStart', { session_id: 'anyone', cwd: repo.path });
  expect((await changesOf(app, '', 'anyone')).message).toMatch(/reported without a token/);
  await report(app, 'SessionStart', { session_id: 'plain', cwd: user.home });
  await app.hook('Stop', { session_id: 'plain', cwd: repo.path });
  expect((await changesOf(app, '', 'plain')).message).toMatch(/is not in a git repository/);

  await report(app, 'SessionStart', { session_id: 'late', cwd: repo.path });
  await app.stop();
  const next = await transcriptApp({ user, env: { PATH: pathWith(user, ['ps']) } });
  expect((await changesOf(next, '', 'late')).message).toBe("git is not on Headspace's PATH.");
});

test('a file that has become a folder shows its own lines, and a repository within is named', async () => {
  const { repo, app, patch, at } = await inRepository({ foo: 'the file\n' });
  const { hook } = await begin(app, repo.path);
  await hook('SessionEnd');
  await expect.poll(() => app.session('s')).toMatchObject({ state: 'ended' });
  rmSync(at('foo'));
  repo.write({ 'foo/bar': 'the folder\n', 'app/a': '' });
  repo.git('-C', 'app', 'init', '-q');
  expect((await patch('foo')).match(/the \w+/g)).toEqual(['the file']);
  expect((await changesOf(app)).notes).toEqual([
    'This session has ended, and this is its checkout as it is now.',
    'Left out, as repositories of their own: app/.',
  ]);
  const comments = JSON.stringify({
    comments: [{ path: 'foo', side: 'old', from: 1, to: 1, quote: [], text: 'Why?' }],
  });
  expect(await (await app.act('/agents/1/comments', { comments })).text()).toContain('Reload the page to resume it');
});

test('a diff needs the token, and a cookie is not enough', async () => {
  const { repo, app } = await inRepository({});
  await begin(app, repo.path);
  repo.write({ 'a.txt': 'the source\n' });
  const code = (await app.signInLink()).split('#code=')[1];
  const cookie = (await app.post('/api/keys', { code })).headers.get('set-cookie').split(';')[0];
  for (const headers of [{}, { cookie }]) {
    expect(await (await fetch(`${app.url}/agents/1/changes`, { headers })).text()).not.toMatch(/a\.txt|the source/);
    expect((await fetch(`${app.url}/api/sessions/s/changes`, { headers })).status).toBe(401);
    for (const route of ['/agents/1/changes', '/agents/1/comments', '/sessions/s/patch'])
      expect((await app.post(route, { path: 'a.txt' }, headers)).status).toBe(401);
  }
  expect(await (await withToken(app, '/agents/1/changes')).text()).toContain('the source');
});

test('too many files, or too many lines of one, are cut short with a message', async () => {
  const { repo, app, patch } = await inRepository({});
  await begin(app, repo.path);
  repo.write({
    ...Object.fromEntries(Array.from({ length: 1200 }, (_, n) => [`f/${n}`, 'x\n'])),
    'a.txt': lines(6000),
  });
  expect(await changesOf(app)).toMatchObject({
    files: { length: 1000 },
    totals: { files: 1201, insertions: 7200 },
    incomplete: true,
    notes: [expect.stringContaining('cut short')],
  });
  expect(await patch('a.txt')).toMatch(/line 4990<(?!.*line 5001<).*cut short/s);
});

test.each([true, false])("a relay's diff is read there, if it allows control: %s", async (allowed) => {
  const user = newUser({ env: { HEADSPACE_RELAY_ALLOW_CONTROL: String(allowed) } });
  const repo = repository(user, {});
  const { hub, relay } = await pair({ relay: { user } });
  const { turn } = await begin(relay, repo.path);
  await turn(() => repo.write({ 'a.txt': 'the source\n' }));
  await expect.poll(async () => (await hub.session('s')).changes).toMatchObject({ files: 1 });
  expect(await (await withToken(hub, '/agents/1/changes')).text()).toContain(
    allowed ? 'the source' : 'relay.allow_control',
  );
});
