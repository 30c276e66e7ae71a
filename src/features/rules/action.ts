import { join } from 'node:path';
import type { Services } from '../../adapters/adapters.ts';
import type { Rule } from '../../config/rules.ts';
import { runCommand } from './command.ts';
import { desktopCommand } from './desktop.ts';
import type { Notice } from './notice.ts';
import { postWebhook } from './webhook.ts';

type Deps = Pick<Services, 'paths' | 'env' | 'clock'>;

const TIMEOUT_SECONDS = 10;
const COMMAND_TIMEOUT_SECONDS = 30;

/** Does what a rule says. Rejects with an ActionFailure. */
export function act({ clock, env, paths }: Deps, action: Rule['do'], notice: Notice, stop: AbortSignal): Promise<void> {
  const { webhook: url, format = 'json', headers = {}, command } = action;
  const timeoutMs = (action.timeout ?? (command ? COMMAND_TIMEOUT_SECONDS : TIMEOUT_SECONDS)) * 1000;
  if (url) return postWebhook({ url, format, headers, timeoutMs }, notice, () => clock.now(), stop);
  // With no shell, nothing else would expand it.
  const inHome = (word: string): string => (word.startsWith('~/') && env.HOME ? join(env.HOME, word.slice(2)) : word);
  const argv = command?.map(inHome) ?? desktopCommand(notice);
  return runCommand({ argv, input: `${JSON.stringify(notice)}\n`, cwd: paths.home, env, timeoutMs }, stop);
}
