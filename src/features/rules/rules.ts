import { isDeepStrictEqual } from 'node:util';
import type { Services } from '../../adapters/adapters.ts';
import type { Rule } from '../../config/rules.ts';
import type { Cancel } from '../../lib/clock.ts';
import { needOf } from '../../state/board.ts';
import type { MoreTargets, Target } from '../../state/notice.ts';
import type { Change } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';
import { RuleQueue } from './queue.ts';
import { type Backlog, Sender, type Site } from './sender.ts';
import { mayRepeat, targetOf } from './target.ts';

type Deps = Pick<
  Services,
  'config' | 'paths' | 'env' | 'clock' | 'store' | 'tracker' | 'machines' | 'problems' | 'present' | 'runInBackground'
>;

const identityOf = ({ kind, name, when, settings }: Target): unknown => [kind, name, when, settings];

/** Runs the user's rules. It starts once the board has caught up, so of what happened before then only a wait that is still open fires. */
export function createRules(
  deps: Deps,
  site: Site,
  more: MoreTargets,
  backlog: Backlog,
): Service & { replace(rules: Rule[]): Promise<void> } {
  const { config, tracker, store, machines, problems } = deps;
  let rules: { queue: RuleQueue; sender: Sender }[] = [];
  let configured = config.rules;
  let updating: Promise<unknown> = Promise.resolve();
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

  function update(): Promise<void> {
    const updated = updating.then(matchTargets);
    updating = Promise.allSettled([updated]);
    return updated;
  }

  /** A target that is unchanged goes on undisturbed. */
  async function matchTargets(): Promise<void> {
    const wanted = [...configured.map((rule) => targetOf(deps, rule)), ...more.targets()];
    const sameAs = (target: Target): (typeof rules)[number] | undefined =>
      rules.find(({ queue }) => isDeepStrictEqual(identityOf(queue.target), identityOf(target)));
    const kept = wanted.flatMap((target) => sameAs(target) ?? []);
    const gone = rules.filter((running) => !kept.includes(running));
    await Promise.all(gone.map(({ queue, sender }) => (mayRepeat(queue.target) ? sender.stop() : retire(sender))));
    for (const { queue } of gone) problems.clear(`rule:${queue.key}`);
    const added = wanted.filter((target) => !sameAs(target)).map((target) => new RuleQueue(deps, target));
    rules = [...kept, ...added.map((queue) => ({ queue, sender: new Sender(deps, queue, site, backlog) }))];

    // A browser that takes no more pushes has lost nothing.
    const dropped = store.ruleJobs.keepOnly(rules.map(({ queue }) => queue.key));
    const orphans = dropped.filter((key) => !key.startsWith('push:')).length;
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
    replace(wanted) {
      configured = wanted;
      return update();
    },
    start() {
      subscriptions = [
        tracker.addEffect(take),
        machines.changed.subscribe(wakeAll),
        site.opened.subscribe(wakeAll),
        more.changed.subscribe(() => deps.runInBackground(update())),
      ];
      if (backlog.catchingUp) deps.runInBackground(backlog.catchingUp.then(wakeAll));
      return update();
    },
    async stop() {
      tracker.flush();
      for (const cancel of subscriptions) cancel();
      await updating;
      await Promise.all([...retired, ...rules.map(({ sender }) => sender)].map((sender) => sender.stop()));
    },
  };
}
