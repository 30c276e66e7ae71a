// The processes behind the registry's entries.

import { readlinkSync } from 'node:fs';
import { orAbsent, readIfThere } from '../../../lib/files.ts';
import { isStill, outerPid, type ProcessId, processes } from '../../../lib/processes.ts';
import type { RegistryEntry } from './entry.ts';

export interface Runner {
  entry: RegistryEntry;
  /** Undefined in another container, whose pids and panes mean nothing here. */
  process: ProcessId | undefined;
}

const URGENCY = { idle: 1, panel: 1, busy: 2, permission: 3, input: 3 };

const OUTER_PIDS_KEPT = 1000;
/** Looking for one reads all of /proc, so what was found for each process is kept. */
const outerPids = new Map<string, number | undefined>();

/** Undefined if the process has gone: after kill -9 its file stays for good. */
export async function runnerOf(named: number, entry: RegistryEntry): Promise<Runner | undefined> {
  const contained = isForeign(entry.pidDomain);
  const pid = contained ? outerPidOf(named, entry) : named;
  const attributes = { ...entry.attributes, contained };
  if (pid === undefined)
    return { entry: { ...entry, attributes: { ...attributes, terminal: undefined } }, process: undefined };
  // Its own start time is another process's if it has kept the outer /proc.
  const claimed = { pid, start: contained ? null : entry.procStart };
  // A probe may remember an earlier process with this pid, so only a reading can say no.
  for (const look of [processes.probe, processes.read]) {
    const running = (await look([pid])).get(pid);
    if (running && isStill(claimed, running, entry.startedAt))
      return { entry: { ...entry, attributes }, process: { pid, start: running.start } };
  }
  return undefined;
}

function outerPidOf(pid: number, { pidDomain = '', startedAt }: RegistryEntry): number | undefined {
  const key = `${pidDomain} ${pid} ${startedAt}`;
  if (outerPids.size > OUTER_PIDS_KEPT) outerPids.clear();
  const { machineId, namespace } = domainOf(pidDomain);
  // The first namespace has the same number on every machine.
  const isOurs = namespace !== ourDomain().namespace || machineId === ourDomain().machineId;
  if (!outerPids.has(key)) outerPids.set(key, isOurs ? outerPid(namespace, pid) : undefined);
  return outerPids.get(key);
}

const urgencyOf = ({ reading }: RegistryEntry): number => (reading ? URGENCY[reading.status] : 0);

export const outranks = (a: RegistryEntry, b: RegistryEntry): boolean => urgencyOf(a) > urgencyOf(b);

type Domain = Record<'machineId' | 'namespace', string>;

let ownDomain: Domain | undefined;

function ourDomain(): Domain {
  ownDomain ??= {
    machineId: readIfThere('/etc/machine-id')?.toString().trim() ?? '',
    namespace: orAbsent(() => readlinkSync('/proc/self/ns/pid')) ?? '',
  };
  return ownDomain;
}

function domainOf(pidDomain: string): Domain {
  const [, machineId = '', ...namespace] = pidDomain.split(':');
  return { machineId, namespace: namespace.join(':') };
}

/** Whether an entry's `pidDomain` is another machine's or container's, whose pids mean nothing here. */
export function isForeign(pidDomain: string | undefined): boolean {
  if (!pidDomain?.startsWith('linux:')) return false;
  const [its, ours] = [domainOf(pidDomain), ourDomain()];
  const otherMachine = its.machineId !== '' && ours.machineId !== '' && its.machineId !== ours.machineId;
  return otherMachine || its.namespace !== ours.namespace;
}
