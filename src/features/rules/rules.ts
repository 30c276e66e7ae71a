import { isDeepStrictEqual } from 'node:util';
import type { Services } from '../../adapters/adapters.ts';
import type { Rule } from '../../config/rules.ts';
import type { Cancel } from '../../lib/clock.ts';
import { needOf } from '../../state/board.ts';
import type { Change } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';
import { RuleQueue } from './queue.ts';
import { Sender } from './sender.ts';

type Deps = Pick<
  Services,
  'config' | 'paths' | 'env' | 'clock' | 'store' | 'tracker' | 'machines' | 'problems' | 'present' | 'runInBackground'
>;

/** Runs the user's rules. It starts once the board has caught up, so of what happened before then only a wait that is still open fires. */
export function createRules(deps: Deps): Service & { replace(rules: Rule[]): Promise<void> } {
  const { config, tracker, store, machines, problems } = deps;
  let rules: { queue: RuleQueue; sender: Sender }[] = [];
  const retired = new Set<Sender>();
  let subscriptions: Cancel[] = [];

  function take(changes: Change[]): void {
    for (const { queue, sender } of rules) for (const change of changes) if (queue.take(change)) sender.wake();
  }

  function wakeAll(): void {
    for (const { sender } of rules) sender.wake();
  }

  /** A webhook is sent again if it is cut short, but a program is not, so it may run to its end. */
  function retire(sender: Sender): void {
    retired.add(sender);
    deps.runInBackground(sender.finish().finally(() => retired.delete(sender)));
  }

  /** A rule that is unchanged goes on undisturbed. */
  async function replace(wanted: Rule[]): Promise<void> {
    const sameAs = (rule: Rule): (typeof rules)[number] | undefined =>
      rules.find(({ queue }) => isDeepStrictEqual(queue.rule, rule));
    const kept = wanted.flatMap((rule) => sameAs(rule) ?? []);
    const gone = rules.filter((running) => !kept.includes(running));
    await Promise.all(gone.map(({ queue, sender }) => (queue.rule.do.webhook ? sender.stop() : retire(sender))));
    for (const { queue } of gone) problems.clear(`rule:${queue.key}`);
    const added = wanted.filter((rule) => !sameAs(rule)).map((rule) => new RuleQueue(deps, rule));
    rules = [...kept, ...added.map((queue) => ({ queue, sender: new Sender(deps, queue) }))];

    const orphans = store.ruleJobs.keepOnly(rules.map(({ queue }) => queue.key));
    if (orphans > 0)
      problems.report('rules', `Dropped ${orphans} unsent notice(s) of rules that are no longer set.`, {
        isPast: true,
      });
    const waiting = tracker.cards().filter(needOf);
    store.ruleJobs.keepWaitsOf(waiting);
    for (const queue of added) for (const session of waiting) queue.takeOpenWait(session);
    wakeAll();
  }

  return {
    replace,
    start() {
      subscriptions = [tracker.addEffect(take), machines.changed.subscribe(wakeAll)];
      return replace(config.rules);
    },
    async stop() {
      tracker.flush();
      for (const cancel of subscriptions) cancel();
      await Promise.all([...retired, ...rules.map(({ sender }) => sender)].map((sender) => sender.stop()));
    },
  };
}
