// Which flags of a session's first start hold for its next.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { HttpError } from '../../lib/errors.ts';
import { versionAtLeast } from '../../lib/text.ts';
import type { LaunchRecord } from '../../state/notes.ts';
import type { SessionState } from '../../state/working-state.ts';
import { FIRST_START_ONLY, TAKE_PATHS } from './flags.ts';

export const ERASED = 'this version of Claude Code erases its command line';
const NATIVE_SINCE = '2.1.113';

/** The flags of its first start that hold for another. Throws a 409 if they are not known. */
export function keptFlags(
  session: SessionState,
  record: LaunchRecord,
  directory: string | undefined,
  isUnwritten: boolean,
): string[][] {
  const runsOnNode = !versionAtLeast(session.attributes.version ?? '0.0.0', NATIVE_SINCE);
  const flags = record.mayBeErased && runsOnNode ? { unreadable: ERASED } : record.flags;
  if (!Array.isArray(flags))
    throw new HttpError(
      409,
      `This session's flags cannot be read: ${flags.unreadable}. Without them it could be allowed more than it is now, so restart it in its terminal.`,
    );
  // A resume keeps the session's name, which the user may have changed since.
  const isOutdated = (flag: string[]): boolean =>
    flag[0] === '--name' || flag[0] === '-n' || isFormerModel(flag, session);
  return flags
    .filter((flag) => !FIRST_START_ONLY.has(flag[0] ?? '') && (isUnwritten || !isOutdated(flag)))
    .map((flag) => withFullPaths(flag, record.folders, directory));
}

/** A resume keeps the session's model, which /model may have changed. A name such as opusplan stands for several. */
function isFormerModel([name, value = '']: string[], { attributes: { model } }: SessionState): boolean {
  const named = /^(?:opus|sonnet|haiku|claude-[\w.-]+)(?=\[|$)/.exec(value)?.[0];
  return (
    name === '--model' &&
    named !== undefined &&
    model?.startsWith('claude-') === true &&
    !model.includes(named.replace(/-latest$/, ''))
  );
}

/** The user may have changed the mode since the start, and it is the present one that they expect. */
export function inMode(flags: string[][], mode: string | undefined): string[][] {
  if (mode === undefined) return flags;
  const others = flags
    .filter(([name]) => name !== '--permission-mode')
    .map((flag) =>
      flag[0] === '--dangerously-skip-permissions' && mode !== 'bypassPermissions'
        ? ['--allow-dangerously-skip-permissions']
        : flag,
    );
  return [...others, ['--permission-mode', mode]];
}

/** A relative path meant the folder of the first start. One that is gone would make Claude Code exit, or lose a rule. */
function withFullPaths([name = '', ...values]: string[], folders: string[], directory: string | undefined): string[] {
  if (!TAKE_PATHS.has(name)) return [name, ...values];
  const paths = values.map((value) => {
    if (/^\s*[{~]/.test(value)) return value;
    const from = folders.find((folder) => existsSync(resolve(folder, value)));
    if (!from) throw new HttpError(409, `This session was started with ${name} and a path that is no longer there.`);
    return from === directory ? value : resolve(from, value);
  });
  return [name, ...paths];
}
