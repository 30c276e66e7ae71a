import { join } from 'node:path';
import type { Services } from '../../adapters/adapters.ts';
import type { Rule } from '../../config/rules.ts';
import type { Target } from '../../state/notice.ts';
import { runCommand } from './command.ts';
import { desktopCommand } from './desktop.ts';
import { postWebhook } from './webhook.ts';

type Deps = Pick<Services, 'paths' | 'env' | 'clock'>;

const TIMEOUT_SECONDS = 10;
const COMMAND_TIMEOUT_SECONDS = 30;

export const keyOf = ({ kind, name }: Pick<Target, 'kind' | 'name'>): string => `${kind}:${name}`;

/** What is posted goes at least once. A program runs at most once, since it may not be safe to repeat. */
export const mayRepeat = ({ kind }: Target): boolean => kind === 'webhook' || kind === 'push';

export function targetOf({ clock, env, paths }: Deps, { name, when, do: action }: Rule): Target {
  const { webhook: url, format = 'json', headers = {}, command } = action;
  const timeoutMs = (action.timeout ?? (command ? COMMAND_TIMEOUT_SECONDS : TIMEOUT_SECONDS)) * 1000;
  // With no shell, nothing else would expand it.
  const inHome = (word: string): string => (word.startsWith('~/') && env.HOME ? join(env.HOME, word.slice(2)) : word);
  return {
    kind: url ? 'webhook' : command ? 'command' : 'desktop',
    name,
    label: `Rule "${name}"`,
    when,
    settings: action,
    send(notice, stop) {
      if (url) return postWebhook({ url, format, headers, timeoutMs }, notice, () => clock.now(), stop);
      const argv = command?.map(inHome) ?? desktopCommand(notice);
      return runCommand({ argv, input: `${JSON.stringify(notice)}\n`, cwd: paths.home, env, timeoutMs }, stop);
    },
  };
}
