import { setImmediate as nextTurn } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { processes, psReader } from '../../src/lib/processes.ts';

/** Gives a function that waits for every reading of processes, which ps makes slow. `byPs` forces that reader. */
export function trackProcessReads(byPs = false) {
  const [usual, pending] = [{ ...processes }, new Set()];
  const reader = byPs ? psReader : usual;
  if (reader.isProc) return async () => {};
  const tracked = (name: string) => (pids) => {
    const reading = reader[name](pids).finally(() => pending.delete(reading));
    pending.add(reading);
    return reading;
  };
  // No state depends on a command line, and reading one takes two more runs of ps.
  Object.assign(processes, reader, { read: tracked('read'), probe: tracked('probe'), originOf: usual.originOf });
  onTestFinished(() => void Object.assign(processes, usual));
  return async () => {
    while (pending.size > 0) await Promise.allSettled(pending).then(() => nextTurn());
  };
}
