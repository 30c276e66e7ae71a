// What the system says of a process's place in its terminal, and of how it was started.
import { existsSync, readFileSync } from 'node:fs';
import { execa } from 'execa';
import { codeOf } from '../errors.ts';

export interface Job {
  parent: number;
  group: number;
  /** The process group that its terminal gives the keyboard to. */
  foreground: number;
  /** Neither suspended nor a zombie. */
  running: boolean;
}

export type Jobs = (pid: number) => Job | undefined;

export interface Origin {
  /** Its first argument, which a program may have overwritten. */
  program: string;
  env: Record<string, string>;
}

interface ProcessTable {
  /** Cheap enough to ask often. */
  isRunning(pid: number): boolean;
  jobs(): Promise<Jobs>;
  /** Empty for a process that is gone. */
  originOf(pid: number): Promise<Origin>;
}

export const procTable: ProcessTable = {
  isRunning: (pid) => jobInProc(pid)?.running === true,
  jobs: async () => jobInProc,
  originOf: async (pid) => ({
    program: readProc(pid, 'cmdline').split('\0')[0] ?? '',
    env: variablesIn(readProc(pid, 'environ').split('\0')),
  }),
};

export const psTable: ProcessTable = {
  isRunning(pid) {
    try {
      return process.kill(pid, 0);
    } catch {
      return false;
    }
  },
  async jobs() {
    const columns = ['pid', 'stat', 'ppid', 'pgid', 'tpgid'].flatMap((name) => ['-o', `${name}=`]);
    const rows = (await ps('-A', ...columns)).split('\n').map((line) => line.trim().split(/\s+/));
    const jobs = new Map(rows.map(([pid, ...fields]) => [Number(pid), jobOf(fields)]));
    return (pid) => jobs.get(pid);
  },
  async originOf(pid) {
    const select = ['-o', 'command=', '-p', String(pid)];
    const [command, withEnv] = await Promise.all([ps('ww', ...select), ps('eww', ...select)]);
    // ps joins the variables with spaces, so a value that itself holds " NAME=" is cut there.
    const variables = withEnv.slice(command.trimEnd().length).split(/ (?=[A-Za-z_]\w*=)/);
    return { program: command.split(' ')[0] ?? '', env: variablesIn(variables) };
  },
};

export const processTable: ProcessTable = existsSync('/proc/self/stat') ? procTable : psTable;

function jobInProc(pid: number): Job | undefined {
  const stat = readProc(pid, 'stat');
  const [state, parent, group, , , foreground] = stat.slice(stat.lastIndexOf(') ') + 2).split(' ');
  return stat ? jobOf([state, parent, group, foreground]) : undefined;
}

const jobOf = ([state = '', parent, group, foreground]: (string | undefined)[]): Job => ({
  parent: Number(parent),
  group: Number(group),
  foreground: Number(foreground),
  running: !/^[TZX]/.test(state),
});

const variablesIn = (assignments: string[]): Record<string, string> =>
  Object.fromEntries(
    assignments.flatMap((assignment) => {
      const split = assignment.indexOf('=');
      return split > 0 ? [[assignment.slice(0, split), assignment.slice(split + 1)]] : [];
    }),
  );

const ps = async (...args: string[]): Promise<string> =>
  (await execa('ps', args, { timeout: 5000, reject: false })).stdout ?? '';

function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES'].includes(codeOf(error) ?? '')) return '';
    throw error;
  }
}
