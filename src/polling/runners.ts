// The processes behind the registry's entries.
import type { ProcessId } from '../state/session.ts';
import { isForeign, isStill, readProcesses } from './processes.ts';
import type { RegistryEntry } from './registry-entry.ts';

export interface Runner {
  entry: RegistryEntry;
  /** Undefined in another container, whose pids and panes mean nothing here. */
  process: ProcessId | undefined;
}

const URGENCY = { idle: 1, panel: 1, busy: 2, permission: 3, input: 3 };

/** Undefined if the process has gone: after kill -9 its file stays for good. */
export async function runnerOf(pid: number, entry: RegistryEntry): Promise<Runner | undefined> {
  if (isForeign(entry.pidDomain)) {
    return { entry: { ...entry, attributes: { ...entry.attributes, terminal: undefined } }, process: undefined };
  }
  const running = (await readProcesses([pid])).get(pid);
  const isAlive = running && isStill({ pid, start: entry.procStart }, running, entry.startedAt);
  return isAlive ? { entry, process: { pid, start: running.start } } : undefined;
}

const urgencyOf = ({ reading }: RegistryEntry): number => (reading ? URGENCY[reading.status] : 0);

export const outranks = (a: RegistryEntry, b: RegistryEntry): boolean => urgencyOf(a) > urgencyOf(b);
