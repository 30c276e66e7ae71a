// How a checkout differs from a commit. git is given a copy of the index, in which untracked files stand too.

import { hash } from 'node:crypto';
import { copyFile, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { fieldsOf, Git, type GitOptions, type GitOutput } from '../../lib/git.ts';
import { gitFolderOf } from '../../lib/repository.ts';
import type { ChangedFile, Patch, PatchQuestion } from '../../state/changes.ts';

export type Difference = Omit<ChangedFile, 'written_by_session' | 'version'> & { oldBlob: string };

export interface Differences {
  files: Difference[];
  /** The untracked folders that are repositories of their own. */
  nested: string[];
  /** There are more than these. */
  isCut: boolean;
}

type Diff = (base: string | null, args: string[], options?: GitOptions) => Promise<GitOutput>;

const MOST_UNTRACKED = 5000;
const LONGEST_LIST = 4 * 1024 * 1024;
const LONGEST_PATCH = 1024 * 1024;
const MOST_PATCH_LINES = 5000;
const BYTES = { encoding: 'latin1' } as const;

// git counts a larger file as binary, and so does not read it. Only the copy of the index is refreshed.
const SETTINGS = ['core.bigFileThreshold=8m', 'diff.autoRefreshIndex=true', 'diff.suppressBlankEmpty=false'].flatMap(
  (it) => ['-c', it],
);
// Looking into a submodule would run what its own config names.
const PLAIN =
  '--no-ext-diff --no-textconv --no-color --no-relative -O/dev/null --find-renames -l1000 --ignore-submodules=dirty --submodule=short'.split(
    ' ',
  );

const STATUSES: Record<string, ChangedFile['status']> = { A: 'added', D: 'deleted', R: 'renamed' };
const KINDS: Record<string, ChangedFile['kind']> = { '120000': 'symlink', '160000': 'submodule' };
const GENERATED =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|[^/]+\.lock)$|\.(min\.(js|css)|map|snap|pb\.go|generated\.\w+)$|_pb2\.py$|(^|\/)(dist|node_modules|vendor)\//;

const nameOf = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

/** Runs `work` with a diff that sees untracked files too, those among `paths` if any are given. */
function withUntracked<Result>(
  git: Git,
  paths: string[],
  work: (diff: Diff, isCut: boolean, nested: string[]) => Promise<Result>,
): Promise<Result> {
  return Git.withScratch(async (folder) => {
    const others = await git.run(['ls-files', '-z', '--others', '--exclude-standard', '--', ...paths], {
      ...BYTES,
      most: LONGEST_LIST,
    });
    const index = join(gitFolderOf(git.folder), 'index');
    const emptyObject = (type: string): string => hash(git.objectFormat, `${type} 0\0`);
    const env = { GIT_INDEX_FILE: join(folder, 'index') };
    const original = await stat(index).catch(() => undefined);
    if (original) {
      await copyFile(index, env.GIT_INDEX_FILE);
      // git tells by the index's own time whether an entry may be out of date.
      await utimes(env.GIT_INDEX_FILE, original.atime, Math.floor(original.mtimeMs / 1000));
    }
    // A name that ends in a slash is a repository of its own.
    const untracked = fieldsOf(others.text).filter((name) => !name.endsWith('/'));
    // An entry with no file times makes git read the file itself, so no object need be written.
    const input = untracked
      .slice(0, MOST_UNTRACKED)
      .map((name) => `100644 ${emptyObject('blob')}\t${name}\0`)
      .join('');
    if (input) await git.run(['update-index', '-z', '--index-info'], { ...BYTES, input, env });
    const diff: Diff = (base, args, options) =>
      git.run([...SETTINGS, 'diff', ...PLAIN, ...args, base ?? emptyObject('tree'), '--', ...paths], {
        ...options,
        env,
      });
    const nested = fieldsOf(others.text).filter((name) => name.endsWith('/'));
    return work(diff, others.isCut || untracked.length > MOST_UNTRACKED, nested.map(nameOf));
  });
}

/** The differences from each of several commits. */
export function differencesFrom(git: Git, bases: (string | null)[]): Promise<Differences[]> {
  return withUntracked(git, [], async (diff, lacksUntracked, nested) => {
    const found = new Map<string | null, Differences>();
    for (const base of new Set(bases)) {
      const { text, isCut } = await diff(base, ['-z', '--raw', '--numstat', '--no-abbrev'], {
        ...BYTES,
        most: LONGEST_LIST,
      });
      found.set(base, { files: parse(fieldsOf(text)), nested, isCut: isCut || lacksUntracked });
    }
    return bases.map((base) => found.get(base) as Differences);
  });
}

/** Each file's modes and status come first, and then each one's counts. A rename has two names in both. */
function parse(fields: string[]): Difference[] {
  const files = new Map<string, Difference>();
  for (let at = 0; at < fields.length; ) {
    const field = fields[at++] ?? '';
    if (field.startsWith(':')) {
      const [oldMode = '', newMode = '', oldBlob = '', , letters = ''] = field.slice(1).split(' ');
      const status = STATUSES[letters.charAt(0)] ?? 'modified';
      const [from, name] = [status === 'renamed' ? fields[at++] : undefined, fields[at++]];
      if (name === undefined) break;
      const path = nameOf(name);
      const kind = KINDS[status === 'deleted' ? oldMode : newMode] ?? (GENERATED.test(path) ? 'generated' : 'text');
      const mode_change =
        oldMode !== newMode && status !== 'added' && status !== 'deleted' ? `${oldMode} → ${newMode}` : null;
      files.set(name, {
        path,
        status,
        insertions: 0,
        deletions: 0,
        renamed_from: from ? nameOf(from) : null,
        kind,
        mode_change,
        oldBlob,
      });
    } else {
      const [, added = '', removed = '', name] = /^(\S+)\t(\S+)\t(.*)$/s.exec(field) ?? [];
      if (!name) at += 2;
      const file = files.get(name || (fields[at - 1] ?? ''));
      if (file)
        Object.assign(
          file,
          added === '-' ? { kind: 'binary' } : { insertions: Number(added), deletions: Number(removed) },
        );
    }
  }
  return [...files.values()];
}

export function patchOf(git: Git, { base, path, from }: PatchQuestion): Promise<Patch> {
  return withUntracked(git, from ? [from, path] : [path], async (diff) => {
    const { text, isCut } = await diff(base ?? null, ['--unified=3', '--inter-hunk-context=0', '--dst-prefix=b/'], {
      most: LONGEST_PATCH,
    });
    // A file that has become a folder names all that is in it too. git quotes an unusual name.
    const isItsOwn = (part: string): boolean =>
      [` b/${path}`, '"'].some((end) => part.split('\n', 1)[0]?.endsWith(end));
    const lines = text
      .split(/(?<=\n)(?=diff --git )/)
      .filter(isItsOwn)
      .join('')
      .split('\n')
      .slice(0, -1);
    return { text: lines.slice(0, MOST_PATCH_LINES).join('\n'), isCut: isCut || lines.length > MOST_PATCH_LINES };
  });
}
