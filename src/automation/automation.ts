import type { Cancel } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import type { Change } from '../tracker/report.ts';
import { RuleQueue } from './queue.ts';
import { Sender } from './sender.ts';

/** Runs the user's rules. It starts once the board has caught up, so what happened before then fires nothing. */
export function createAutomation(core: Core): Service {
  const { config, tracker, store, machines, problems } = core;
  const rules = config.rules.map((rule) => {
    const queue = new RuleQueue(core, rule);
    return { queue, sender: new Sender(core, queue) };
  });
  let subscriptions: Cancel[] = [];

  function take(changes: Change[]): void {
    for (const { queue, sender } of rules) for (const change of changes) if (queue.take(change)) sender.wake();
  }

  function wakeAll(): void {
    for (const { sender } of rules) sender.wake();
  }

  return {
    start() {
      const orphans = store.ruleJobs.keepOnly(rules.map(({ queue }) => queue.key));
      if (orphans > 0) problems.report('rules', `Dropped ${orphans} unsent notice(s) of rules that are no longer set.`);
      subscriptions = [tracker.addEffect(take), machines.changed.subscribe(wakeAll)];
      wakeAll();
    },
    async stop() {
      tracker.flush();
      for (const cancel of subscriptions) cancel();
      await Promise.all(rules.map(({ sender }) => sender.stop()));
    },
  };
}
