import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import type { User } from './user.ts';

const AUTHOR = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];

/** Works in a checkout as a user would. */
function checkout(user: User, path: string) {
  const git = (...args: string[]) =>
    execaSync('git', [...AUTHOR, ...args], { cwd: path, env: user.env, extendEnv: false }).stdout;
  function write(files: Record<string, string | Buffer>) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), content);
    }
  }
  function commit(files = {}) {
    write(files);
    git('add', '-A');
    git('commit', '-q', '--allow-empty', '-m', 'Work');
  }
  function worktree(name: string) {
    git('worktree', 'add', '-q', '-b', name, `${path}-${name}`);
    return checkout(user, `${path}-${name}`);
  }
  return { path, git, write, commit, worktree };
}

/** With `files`, it has a first commit of them. */
export function repository(user: User, files?: object, { name = 'shop', branch = 'main', hash = 'sha1' } = {}) {
  mkdirSync(join(user.home, name), { recursive: true });
  const repo = checkout(user, join(user.home, name));
  repo.git('init', '-q', '-b', branch, '--object-format', hash);
  if (files) repo.commit(files);
  return repo;
}
