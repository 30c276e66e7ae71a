// Takes over what can be taken over from config.yaml while the server runs.

import { unwatchFile, watchFile } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Services } from '../../adapters/adapters.ts';
import { loadConfig } from '../../config/load.ts';
import type { Rule } from '../../config/rules.ts';
import type { Config } from '../../config/schema.ts';
import { messageOf } from '../../lib/errors.ts';
import { statOf } from '../../lib/files.ts';
import type { Service } from '../../tracker/core.ts';

type Deps = Pick<
  Services,
  'config' | 'paths' | 'env' | 'store' | 'tracker' | 'present' | 'problems' | 'runInBackground' | 'adapters'
>;

const PROBLEM = 'settings';
// Polling follows a link and an editor's rename, and a watcher on the home would wake at each write of the database.
const LOOK_EVERY_MS = 1000;
// An editor may write the file in several steps.
const SETTLE_MS = 250;
const READ_AT_START = ['server', 'hooks', 'history', 'relay', 'fleet'] as const;

export function createSettingsReloader(deps: Deps, replaceRules: (rules: Rule[]) => Promise<void>): Service {
  const { config, paths, env, store, tracker, present, problems, adapters } = deps;
  // Flags are not in the file, so changes are judged against this and not against `config`.
  let atStart: Config | undefined;
  let settling: NodeJS.Timeout | undefined;
  let reloading: Promise<unknown> = Promise.resolve();

  function read(): Config | undefined {
    try {
      return loadConfig(paths, env, adapters.hookNames());
    } catch (error) {
      problems.report(PROBLEM, `${messageOf(error).replace(/\.?$/, '.')} The settings stay as they were.`);
      return undefined;
    }
  }

  async function reload(): Promise<void> {
    if (!statOf(paths.config)?.size)
      return problems.report(
        PROBLEM,
        `${paths.config} is empty or gone. The settings stay as they were until a restart.`,
      );
    const next = read();
    if (!next) return;
    Object.assign(config.context, next.context);
    Object.assign(config.usage, next.usage);
    Object.assign(config.launch, next.launch);
    Object.assign(config.push, next.push);
    await replaceRules(next.rules);
    await Promise.all(
      tracker.states().map((it) => tracker.applyFacts(it, { kind: 'usage-totalled', usage: store.usage.totalOf(it) })),
    );
    present.forgetViews();
    const waiting = READ_AT_START.filter((section) => atStart && !isDeepStrictEqual(next[section], atStart[section]));
    if (waiting.length === 0) problems.clear(PROBLEM);
    else
      problems.report(
        PROBLEM,
        `The new settings under ${waiting.join(' and ')} take effect when Headspace is restarted.`,
      );
  }

  function onChange(): void {
    clearTimeout(settling);
    settling = setTimeout(() => {
      const reloaded = reloading.then(reload);
      deps.runInBackground(reloaded);
      reloading = Promise.allSettled([reloaded]);
    }, SETTLE_MS);
  }

  return {
    start() {
      atStart = read();
      watchFile(paths.config, { interval: LOOK_EVERY_MS, persistent: false }, (now, before) => {
        // A file that is missing from the start is reported once, as if it had changed.
        if (now.ino !== 0 || before.ino !== 0) onChange();
      });
    },
    async stop() {
      unwatchFile(paths.config);
      clearTimeout(settling);
      await reloading;
    },
  };
}
