import { execaSync } from 'execa';
import { onTestFinished } from 'vitest';
import { closePanes } from './claude.ts';
import type { User } from './user.ts';

/** A throw-away user's default tmux server, in which Headspace starts their tasks. It is ended with the test. */
export function ownTmux(user: User) {
  const env = { ...user.env };
  const tmux = (...args: string[]) => execaSync('tmux', args, { env, extendEnv: false, reject: false }).stdout;
  onTestFinished(() => closePanes(tmux));
  return tmux;
}
