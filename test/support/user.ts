import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { claudePaths } from '../../src/adapters/claude/paths.ts';

export type User = ReturnType<typeof newUser>;

/** A throw-away home and a clean environment. Nothing of the real user's gets in. */
export function newUser({ name = 'home', env: extra = {} }: { name?: string; env?: Record<string, string> } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'hs-')));
  const home = join(root, name);
  const env: Record<string, string> = {
    HOME: home,
    PATH: [dirname(process.execPath), '/usr/local/bin', '/opt/homebrew/bin', '/usr/bin', '/bin'].join(':'),
    LANG: 'C.UTF-8',
    TMUX_TMPDIR: root,
    HEADSPACE_SERVER_PORT: '0',
    ...extra,
  };
  const paths = claudePaths(env);
  mkdirSync(paths.claude, { recursive: true });
  // These run last to first, so whatever was started for this user has stopped by now.
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  return { root, home, env, paths };
}
