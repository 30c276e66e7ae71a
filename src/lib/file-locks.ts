import { execa } from 'execa';
import { readIfThere, statOf } from './files.ts';

/** By file, the pid of the process that has locked it. Without /proc, that of one which has it open. */
export async function holdersOf(paths: string[]): Promise<Map<string, number>> {
  const inodes = new Map(paths.map((path) => [String(statOf(path)?.ino ?? ''), path]));
  inodes.delete('');
  if (inodes.size === 0) return new Map();
  const locks = readIfThere('/proc/locks')?.toString();
  const found = locks === undefined ? await openedBy([...inodes.values()]) : lockedBy(locks);
  return new Map(found.flatMap(([inode, pid]) => (inodes.has(inode) ? [[inodes.get(inode) ?? '', pid]] : [])));
}

const lockedBy = (locks: string): [inode: string, pid: number][] =>
  [...locks.matchAll(/^\d+: FLOCK +\w+ +WRITE +(\d+) \w+:\w+:(\d+) /gm)].map(([, pid, inode = '']) => [
    inode,
    Number(pid),
  ]);

async function openedBy(paths: string[]): Promise<[inode: string, pid: number][]> {
  // It exits with 1 if any of the files is not open.
  const { stdout, exitCode } = await execa('lsof', ['-w', '-F', 'pi', '--', ...paths], {
    reject: false,
    timeout: 10_000,
  });
  if (exitCode !== 0 && exitCode !== 1) throw new Error('lsof did not answer');
  return stdout
    .split(/^p/m)
    .flatMap((part) =>
      [...part.matchAll(/^i(\d+)$/gm)].map(([, inode = '']): [string, number] => [inode, Number.parseInt(part, 10)]),
    );
}
