// What the system says of processes: from /proc where there is one, and from ps elsewhere.

import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { uptime } from 'node:os';
import { execa } from 'execa';
import { codeOf } from './errors.ts';
import { namesIn, orAbsent } from './files.ts';

/** A pid alone may be reused; with its start time it names one process. */
export interface ProcessId {
  pid: number;
  start: string | null;
}

export interface ProcessInfo {
  /** Its start time as /proc or ps prints it. */
  start: string;
  /** The same as a time, which is only approximate. */
  startedAt: number;
  parent: number;
  group: number;
  /** The process group that its terminal gives the keyboard to. */
  foreground: number;
  /** Not suspended. */
  running: boolean;
}

export interface Origin {
  /** Its command line, which a program may have overwritten. */
  args: string[];
  /** The system gave it as one text, so that an argument with a space in it looks like several. */
  isSplitAtSpaces: boolean;
  /** Where it is now. */
  directory: string | undefined;
  env: Record<string, string>;
}

/** Gives undefined for a process that has gone, or is a zombie. */
export interface ProcessTable {
  get(pid: number): ProcessInfo | undefined;
}

interface ProcessReader {
  /** Reads the given pids, or else all. Rejects if that cannot be done, so that nothing ends on a guess. */
  read(pids?: number[]): Promise<ProcessTable>;
  /** The same for each second's probe. It may miss a zombie or a reused pid for some seconds. */
  probe(pids: number[]): Promise<ProcessTable>;
  /** Whether a hook can read its CLI's start time here. */
  isProc: boolean;
  /** Cheap enough to ask often. */
  isRunning(pid: number): boolean;
  /** Empty for a process that is gone. */
  originOf(pid: number): Promise<Origin>;
  /** The pids of the processes that have started since a time. */
  startedSince(time: number): Promise<number[]>;
}

const TICK_MS = 10;
const START_SLACK_MS = 5000;

export const procReader: ProcessReader = {
  async read() {
    const bootedAt = Date.now() - uptime() * 1000;
    return { get: (pid) => infoInProc(pid, bootedAt) };
  },
  probe: () => procReader.read(),
  isProc: true,
  isRunning: (pid) => infoInProc(pid, 0)?.running === true,
  async startedSince(time) {
    const table = await procReader.read();
    // A system can hide other users' processes.
    const startOf = (pid: number): number => orAbsent(() => table.get(pid)?.startedAt) ?? 0;
    return namesIn('/proc')
      .map(Number)
      .filter((pid) => pid > 0 && startOf(pid) >= time);
  },
  originOf: async (pid) => ({
    args: readProc(pid, 'cmdline').split('\0').slice(0, -1),
    isSplitAtSpaces: false,
    directory: orAbsent(() => readlinkSync(`/proc/${pid}/cwd`)),
    env: variablesIn(readProc(pid, 'environ').split('\0')),
  }),
};

async function readByPs(pids?: number[]): Promise<Map<number, ProcessInfo | undefined>> {
  if (pids?.length === 0) return new Map();
  // Our own pid is asked for too: ps fails alike when it finds none and when it is broken.
  // Without -x, the ps of macOS is reported to take over 100 ms for several pids.
  const which = pids ? ['-x', '-p', [process.pid, ...pids].join(',')] : ['-A'];
  const columns = ['pid', 'stat', 'ppid', 'pgid', 'tpgid', 'lstart'].flatMap((name) => ['-o', `${name}=`]);
  const { stdout } = await execa('ps', [...columns, ...which], { env: { LC_ALL: 'C', TZ: 'UTC' }, timeout: 5000 });
  const rows = stdout.split('\n').map((line) => {
    const [pid, ...fields] = line.trim().split(/\s+/);
    const start = fields.slice(4).join(' ');
    return [Number(pid), infoOf(fields, start, Date.parse(`${start} UTC`))] as const;
  });
  return new Map(rows);
}

const ASK_AGAIN_MS = 15_000;

/** What ps has lately said of the pids that are probed. */
const probed = new Map<number, { at: number; info: ProcessInfo | undefined }>();

export const psReader: ProcessReader = {
  read: readByPs,
  async probe(pids) {
    for (const [pid, { at }] of probed) if (performance.now() - at > ASK_AGAIN_MS) probed.delete(pid);
    const known = new Map(pids.map((pid) => [pid, probed.get(pid)?.info]));
    if (pids.every((pid) => known.get(pid) && takesSignals(pid))) return known;
    const table = await readByPs(pids);
    for (const pid of pids) probed.set(pid, { at: performance.now(), info: table.get(pid) });
    return table;
  },
  isProc: false,
  isRunning: takesSignals,
  startedSince: async (time) =>
    [...(await readByPs())].flatMap(([pid, info]) => (info && info.startedAt >= time ? pid : [])),
  async originOf(pid) {
    const ps = async (flags: string): Promise<string> =>
      (await execa('ps', [flags, '-o', 'command=', '-p', String(pid)], { timeout: 5000, reject: false })).stdout ?? '';
    const [command, withEnv] = await Promise.all([ps('ww'), ps('eww')]);
    // ps joins the variables with spaces, so a value that itself holds " NAME=" is cut there.
    const variables = withEnv.slice(command.trimEnd().length).split(/ (?=[A-Za-z_]\w*=)/);
    return {
      args: command.trim().split(' ').filter(Boolean).map(unescaped),
      isSplitAtSpaces: true,
      directory: undefined,
      env: variablesIn(variables.map(unescaped)),
    };
  },
};

/** The ps of macOS spells a line feed and a tab in octal. */
const unescaped = (text: string): string => text.replaceAll('\\012', '\n').replaceAll('\\011', '\t');

export const processes: ProcessReader = { ...(existsSync('/proc/self/stat') ? procReader : psReader) };

export function takesSignals(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Whether `found` is the process that was known to be alive at `seenAt`, and not another with its pid. */
export function isStill(known: ProcessId, found: ProcessInfo | undefined, seenAt: number): boolean {
  if (!found) return false;
  if (known.start !== null) return known.start === found.start;
  // A start in the future means that this system's uptime cannot be trusted.
  return found.startedAt <= seenAt + START_SLACK_MS || found.startedAt > Date.now() + START_SLACK_MS;
}

/** Whether the process that said it was `known` at `at` can be one of this system's. With `justNow` it must still be there. */
export function mayHaveRunHere(known: ProcessId, at: number, justNow: boolean): boolean {
  // Only /proc gives a hook its start time, so on a system without one the hook ran in a container.
  if (!processes.isProc) return known.start === null;
  const found = infoInProc(known.pid, Date.now() - uptime() * 1000);
  if (isStill(known, found, at)) return true;
  return !justNow && !(found && found.startedAt < at - START_SLACK_MS);
}

/** The pid that we know a process by, given the one that it has in a namespace below ours. */
export function outerPid(namespace: string, innerPid: number): number | undefined {
  const isIt = (pid: number): boolean =>
    orAbsent(() => readlinkSync(`/proc/${pid}/ns/pid`)) === namespace &&
    new RegExp(`^NSpid:.*\\s${innerPid}$`, 'm').test(readProc(pid, 'status'));
  return namesIn('/proc')
    .map(Number)
    .find((pid) => pid > 0 && isIt(pid));
}

function infoInProc(pid: number, bootedAt: number): ProcessInfo | undefined {
  const stat = readProc(pid, 'stat');
  // The name in brackets may hold anything, so fields are counted from its end: state is the 3rd, start time the 22nd.
  const [state, parent, group, , , foreground, ...later] = stat.slice(stat.lastIndexOf(') ') + 2).split(' ', 20);
  const start = later[13] ?? '';
  return infoOf([state, parent, group, foreground], start, bootedAt + Number(start) * TICK_MS);
}

function infoOf(fields: (string | undefined)[], start: string, startedAt: number): ProcessInfo | undefined {
  const [state = '', parent, group, foreground] = fields;
  if (!start || /^[ZX]/.test(state)) return undefined;
  const running = !state.startsWith('T');
  return { start, startedAt, parent: Number(parent), group: Number(group), foreground: Number(foreground), running };
}

const variablesIn = (assignments: string[]): Record<string, string> =>
  Object.fromEntries(assignments.flatMap((text) => (text.indexOf('=') > 0 ? [text.split(/=(.*)/s, 2)] : [])));

function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch (error) {
    // Another user's environment is closed to us, but a `stat` that cannot be read says nothing of life or death.
    if (['ENOENT', 'ESRCH', file !== 'stat' && 'EACCES'].includes(codeOf(error) ?? '')) return '';
    throw error;
  }
}
