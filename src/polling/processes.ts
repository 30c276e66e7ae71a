import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { uptime } from 'node:os';
import { execa } from 'execa';
import { codeOf } from '../errors.ts';
import type { ProcessId } from '../state/session.ts';

interface RunningProcess {
  /** Its start time in the form that Claude Code's registry uses. */
  start: string;
  /** The same as a time, which is only approximate. */
  startedAt: number;
}

/** Those of the pids that run. A zombie does not. Rejects if that cannot be told, so that nothing ends on a guess. */
type ProcessReader = (pids: number[]) => Promise<Map<number, RunningProcess>>;

const TICK_MS = 10;
const START_SLACK_MS = 5000;

const readFromProc: ProcessReader = async (pids) => {
  const bootedAt = Date.now() - uptime() * 1000;
  const running = new Map<number, RunningProcess>();
  for (const pid of pids) {
    const stat = readStat(pid);
    // The name in brackets may hold anything, so fields are counted from its end: state is the 3rd, start time the 22nd.
    const fields = stat.slice(stat.lastIndexOf(') ') + 2).split(' ', 20);
    const [state, start] = [fields[0], fields[19]];
    if (start && state !== 'Z' && state !== 'X')
      running.set(pid, { start, startedAt: bootedAt + Number(start) * TICK_MS });
  }
  return running;
};

export const readFromPs: ProcessReader = async (pids) => {
  if (pids.length === 0) return new Map();
  // Our own pid is asked for too: ps fails alike when it finds none and when it is broken.
  const list = [process.pid, ...pids].join(',');
  const { stdout } = await execa('ps', ['-o', 'pid=', '-o', 'stat=', '-o', 'lstart=', '-p', list], {
    env: { LC_ALL: 'C', TZ: 'UTC' },
    timeout: 5000,
  });
  const running = new Map<number, RunningProcess>();
  for (const line of stdout.split('\n')) {
    const [pid, state = 'Z', ...date] = line.trim().split(/\s+/);
    const start = date.join(' ');
    if (!state.startsWith('Z') && pids.includes(Number(pid)))
      running.set(Number(pid), { start, startedAt: Date.parse(`${start} UTC`) });
  }
  return running;
};

export const readProcesses: ProcessReader = existsSync('/proc/self/stat') ? readFromProc : readFromPs;

/** Whether `running` is the process that was known to be alive at `seenAt`, and not another with its pid. */
export function isStill(known: ProcessId, running: RunningProcess | undefined, seenAt: number): boolean {
  if (!running) return false;
  if (known.start !== null) return known.start === running.start;
  // A start in the future means that this system's uptime cannot be trusted.
  return running.startedAt <= seenAt + START_SLACK_MS || running.startedAt > Date.now() + START_SLACK_MS;
}

/** Whether a registry entry's `pidDomain` is another machine's or container's, whose pids mean nothing here. */
export function isForeign(pidDomain: string | undefined): boolean {
  if (!pidDomain?.startsWith('linux:')) return false;
  const [, machineId = '', ...namespace] = pidDomain.split(':');
  ownDomain ??= {
    machineId: existsSync('/etc/machine-id') ? readFileSync('/etc/machine-id', 'utf8').trim() : '',
    namespace: existsSync('/proc/self/ns/pid') ? readlinkSync('/proc/self/ns/pid') : '',
  };
  const otherMachine = machineId !== '' && ownDomain.machineId !== '' && machineId !== ownDomain.machineId;
  return otherMachine || namespace.join(':') !== ownDomain.namespace;
}

let ownDomain: { machineId: string; namespace: string } | undefined;

function readStat(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') return '';
    throw error;
  }
}
