import { runAll } from '../lib/errors.ts';
import type { Core, Service } from '../tracker/core.ts';
import type { Outbox } from './outbox.ts';

/** Starts services that would misjudge sessions whose events still wait in the outbox, once those have been taken. */
export function afterBacklog(
  outbox: Outbox,
  services: Service[],
  { runInBackground }: Pick<Core, 'runInBackground'>,
): Service {
  const started: Service[] = [];
  let starting: Promise<void> | undefined;
  let isStopped = false;

  async function startAll(): Promise<void> {
    for (const service of services) {
      if (isStopped) return;
      started.unshift(service);
      await service.start();
    }
  }

  const begin = (): Promise<void> => (starting ??= startAll());
  return {
    start: () => (outbox.catchingUp ? runInBackground(outbox.catchingUp.then(begin)) : begin()),
    async stop() {
      isStopped = true;
      await Promise.allSettled([starting]);
      await runAll(started.map((service) => () => service.stop()));
    },
  };
}
