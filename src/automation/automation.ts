import type { Cancel } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import { RuleQueue } from './queue.ts';
import { Sender } from './sender.ts';

/** Runs the user's rules. It starts once the board has caught up, so what happened before then fires nothing. */
export function createAutomation(core: Core): Service {
  const { config, tracker, store, problems } = core;
  const rules = config.rules.map((rule) => {
    const queue = new RuleQueue(core, rule);
    return { queue, sender: new Sender(core, queue) };
  });
  let removeEffect: Cancel | undefined;

  return {
    start() {
      const orphans = store.ruleJobs.keepOnly(rules.map(({ queue }) => queue.key));
      if (orphans > 0) problems.report('rules', `Dropped ${orphans} unsent notice(s) of rules that are no longer set.`);
      removeEffect = tracker.addEffect((changes) => {
        for (const { queue, sender } of rules) for (const change of changes) if (queue.take(change)) sender.wake();
      });
      for (const { sender } of rules) sender.wake();
    },
    async stop() {
      tracker.flush();
      removeEffect?.();
      await Promise.all(rules.map(({ sender }) => sender.stop()));
    },
  };
}
