// The processes behind the registry's entries.

import { readlinkSync } from 'node:fs';
import { orAbsent, readIfThere } from '../../../lib/files.ts';
import { isStill, type ProcessId, processes } from '../../../lib/processes.ts';
import type { RegistryEntry } from './entry.ts';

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
  const running = (await processes.read([pid])).get(pid);
  const isAlive = running && isStill({ pid, start: entry.procStart }, running, entry.startedAt);
  return isAlive ? { entry, process: { pid, start: running.start } } : undefined;
}

const urgencyOf = ({ reading }: RegistryEntry): number => (reading ? URGENCY[reading.status] : 0);

export const outranks = (a: RegistryEntry, b: RegistryEntry): boolean => urgencyOf(a) > urgencyOf(b);

let ownDomain: { machineId: string; namespace: string } | undefined;

/** Whether an entry's `pidDomain` is another machine's or container's, whose pids mean nothing here. */
function isForeign(pidDomain: string | undefined): boolean {
  if (!pidDomain?.startsWith('linux:')) return false;
  const [, machineId = '', ...namespace] = pidDomain.split(':');
  ownDomain ??= {
    machineId: readIfThere('/etc/machine-id')?.toString().trim() ?? '',
    namespace: orAbsent(() => readlinkSync('/proc/self/ns/pid')) ?? '',
  };
  const otherMachine = machineId !== '' && ownDomain.machineId !== '' && machineId !== ownDomain.machineId;
  return otherMachine || namespace.join(':') !== ownDomain.namespace;
}
