// Which commit a checkout's changes are counted from.

import type { Git } from '../../lib/git.ts';
import type { Changes } from '../../state/changes.ts';

export interface MainBranch {
  name: string;
  /** The commits that its local branch and its remote's are at, in that order. */
  tips: string[];
}

export interface Position {
  /** Null before the first commit. */
  head: string | null;
  /** Null while HEAD is detached. */
  branch: string | null;
  main: MainBranch | undefined;
}

const USUAL_NAMES = ['main', 'master', 'trunk'];
const REFLOG_READ = 5000;

export const headOf = async (git: Git): Promise<string | null> =>
  (await git.ask('rev-parse', '--verify', '--quiet', 'HEAD')) || null;

export async function positionOf(git: Git): Promise<Position> {
  const format = '--format=%(refname) %(objectname) %(symref) %(HEAD)';
  const listed = await git.ask('for-each-ref', format, 'refs/heads', 'refs/remotes');
  const refs = listed.split('\n').map((line) => line.split(' '));
  // No branch is marked while HEAD is detached, or before the first commit.
  const [ref, head = null] =
    refs.find(([, , , mark]) => mark === '*') ??
    (await Promise.all([git.ask('symbolic-ref', '--quiet', 'HEAD'), headOf(git)]));
  const commitOf = new Map(refs.map(([name, commit]) => [name, commit]));
  const named = (name: string, remote = 'origin'): MainBranch | undefined => {
    const tips = [`refs/heads/${name}`, `refs/remotes/${remote}/${name}`].flatMap((one) => commitOf.get(one) ?? []);
    return tips.length > 0 ? { name, tips } : undefined;
  };
  const defaults = refs.flatMap(
    ([, , target = '']) => /^refs\/remotes\/([^/]+)\/(.+)$/.exec(target)?.slice(1).join(' ') ?? [],
  );
  const [remote, told] = (defaults.find((one) => one.startsWith('origin ')) ?? defaults[0] ?? '').split(' ');
  const main =
    (told && named(told, remote)) ||
    USUAL_NAMES.map((name) => named(name)).find(Boolean) ||
    named(await firstBranch(git));
  return { head, branch: ref?.replace('refs/heads/', '') || null, main };
}

/** Where no remote and no usual name tells, it is the branch that had the first commit, or else the main checkout's. */
async function firstBranch(git: Git): Promise<string> {
  const first = await git.ask(
    'log',
    '--walk-reflogs',
    '--branches',
    '--grep-reflog=^\\(commit (initial)\\|clone:\\)',
    '--format=%gD',
  );
  const [, name] = /^(?:refs\/heads\/)?(.+)@\{\d+\}$/m.exec(first.split('\n').at(-1) ?? '') ?? [];
  if (name) return name;
  const [checkout = ''] = (await git.ask('worktree', 'list', '--porcelain')).split('\n\n');
  return /^branch refs\/heads\/(.+)$/m.exec(checkout)?.[1] ?? '';
}

/** Where HEAD was at a time that nobody saw. The reflog knows to the second, and commits' own dates less well. */
export async function headAt(git: Git, at: number): Promise<string | null> {
  if (!(await headOf(git))) return null;
  const seconds = Math.floor(at / 1000);
  const log = await git.ask(
    'log',
    '--walk-reflogs',
    `--max-count=${REFLOG_READ}`,
    '--date=unix',
    '--format=%H %gd %gs',
    'HEAD',
    '--',
  );
  const moves = [...log.matchAll(/^(\w+) \S*@\{(\d+)\} (.*)$/gm)];
  const last = moves.find(([, , time]) => Number(time) <= seconds);
  if (last) return last[1] ?? null;
  if (moves.at(-1)?.[3]?.startsWith('commit (initial)')) return null;
  return (
    (await git.ask('rev-list', '--max-count=1', '--first-parent', `--before=@${seconds} +0000`, 'HEAD', '--')) || null
  );
}

/** Whether HEAD has taken in commits from elsewhere since a time. */
export async function hasTakenIn(git: Git, at: number): Promise<boolean> {
  const log = await git.ask(
    'log',
    '--walk-reflogs',
    `--max-count=${REFLOG_READ}`,
    '--date=unix',
    '--format=%gd %gs',
    'HEAD',
    '--',
  );
  return [...log.matchAll(/^\S*@\{(\d+)\} (?:pull|merge|rebase)/gm)].some(
    ([, time]) => Number(time) >= Math.floor(at / 1000),
  );
}

/** `onMain` also holds while the main branch is being rebased. */
export async function baseOf(
  git: Git,
  { head, main }: Position,
  onMain: boolean,
  startCommit: string | null,
): Promise<Pick<Changes, 'base' | 'base_kind'>> {
  const mergeBase =
    head && main && !onMain && (main.tips.includes(head) ? head : await git.ask('merge-base', head, ...main.tips));
  if (mergeBase) return { base: mergeBase, base_kind: 'merge_base' };
  if (!head || !startCommit) return { base: null, base_kind: 'session_start' };
  if (head === startCommit) return { base: head, base_kind: 'session_start' };
  // History may have been rewritten since, and the commit even collected.
  const { text } = await git.run(['merge-base', head, startCommit], { allows: [1, 128] });
  return text ? { base: text.trim(), base_kind: 'session_start' } : { base: head, base_kind: 'head' };
}
