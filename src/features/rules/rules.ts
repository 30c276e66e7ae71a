import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import type { Change } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';
import { RuleQueue } from './queue.ts';
import { Sender } from './sender.ts';

type Deps = Pick<
  Services,
  'config' | 'paths' | 'env' | 'clock' | 'store' | 'tracker' | 'machines' | 'problems' | 'present' | 'runInBackground'
>;

/** Runs the user's rules. It starts once the board has caught up, so of what happened before then only a wait that is still open fires. */
export function createRules(deps: Deps): Service {
  const { config, tracker, store, machines, problems } = deps;
  const rules = config.rules.map((rule) => {
    const queue = new RuleQueue(deps, rule);
    return { queue, sender: new Sender(deps, queue) };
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
      if (orphans > 0)
        problems.report('rules', `Dropped ${orphans} unsent notice(s) of rules that are no longer set.`, {
          isPast: true,
        });
      subscriptions = [tracker.addEffect(take), machines.changed.subscribe(wakeAll)];
      const waiting = tracker.cards().filter(({ status }) => status.state === 'waiting');
      store.ruleJobs.keepWaitsOf(waiting);
      for (const { queue } of rules) for (const session of waiting) queue.takeOpenWait(session);
      wakeAll();
    },
    async stop() {
      tracker.flush();
      for (const cancel of subscriptions) cancel();
      await Promise.all(rules.map(({ sender }) => sender.stop()));
    },
  };
}
