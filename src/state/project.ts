// What a session's project is called, and how two of one name are told apart.

import type { Repository } from '../lib/repository.ts';
import { lastSegment, oneLine } from '../lib/text.ts';
import type { Session } from './session.ts';
import type { SessionState } from './working-state.ts';

type Placed = Pick<Session, 'root' | 'projectPath'>;
type OnMachine = Pick<Session, 'machineId' | 'projectPath'>;

const LONGEST_NAME = 100;

export const folderName = (path: string | null): string =>
  path ? oneLine(lastSegment(path), LONGEST_NAME) : 'unknown';

export const projectOf = ({ root, projectPath }: Placed): string => folderName(projectPath ?? root);

/** What a rule or a filter may call a session's project. A worktree's own name is among them. */
export const projectNames = (session: Placed): string[] => [
  ...new Set([projectOf(session), folderName(session.root), session.projectPath ?? projectOf(session)]),
];

/** Where a directory would be in its repository's main checkout. */
export const inMainCheckout = (directory: string, repository: Repository | null): string =>
  repository?.worktree && `${directory}/`.startsWith(`${repository.worktree}/`)
    ? repository.root + directory.slice(repository.worktree.length)
    : directory;

/** Gives each project its name, with as many folders before it as tell it from the others on its machine. */
export function projectLabels(all: OnMachine[]): (one: OnMachine) => string {
  const keyOf = ({ machineId, projectPath }: OnMachine): string => `${machineId}/${folderName(projectPath)}`;
  const namesakes = new Map<string, Set<string>>();
  for (const one of all)
    if (one.projectPath)
      namesakes.set(keyOf(one), (namesakes.get(keyOf(one)) ?? new Set<string>()).add(one.projectPath));

  return (one) => {
    const { projectPath: path } = one;
    const others = [...(namesakes.get(keyOf(one)) ?? [])].filter((other) => other !== path);
    if (!path || others.length === 0) return folderName(path);
    const folders = path.split('/');
    let kept = 2;
    const label = (): string => folders.slice(-kept).join('/');
    while (kept < folders.length && others.some((other) => other.endsWith(`/${label()}`))) kept++;
    return oneLine(label(), 2 * LONGEST_NAME);
  };
}

/** Only a directory on this machine can be looked at. Of another, its name may tell. */
export type RepositoryFinder = (
  session: Pick<Session, 'cli'>,
  directory: string,
  isLocal: boolean,
) => Repository | null;

/** The session with its project and repository. It stays in those of its root, but follows a move to another worktree. */
export function inRepository(session: SessionState, find: (directory: string) => Repository | null): SessionState {
  const { root, attributes } = session;
  if (root === null) return session;
  const home = session.notes.start?.repository ?? find(root) ?? session.repository;
  const here = attributes.cwd && attributes.cwd !== root ? find(attributes.cwd) : home;
  const repository = here?.root === home?.root ? here : home;
  const projectPath = inMainCheckout(root, home);
  const isSame =
    projectPath === session.projectPath && JSON.stringify(repository) === JSON.stringify(session.repository);
  return isSame ? session : { ...session, projectPath, repository };
}
