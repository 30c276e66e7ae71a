// A CLI's settings.json and our backup of it. Nothing else in Headspace writes either.

import { isUtf8 } from 'node:buffer';
import { rmSync, statSync } from 'node:fs';
import { messageOf, UserError } from '../../lib/errors.ts';
import { assertWritable, isLink, readIfThere, targetOf, writeAtomically } from '../../lib/files.ts';
import type { HookPaths } from './paths.ts';
import { faultInSettings, positionIn } from './settings-check.ts';
import { ourHandlersIn, withHandlers, withoutHandlers } from './settings-text.ts';

/** A file's text, or undefined for no file. */
export type Content = string | undefined;

export const backupOf = (paths: HookPaths): string => `${paths.settingsFile}.before-headspace`;

/** Throws a UserError that says where the file goes wrong, unless it is one that we can edit. */
export function readSettings({ settingsFile: file, allowsComments }: HookPaths): Content {
  let bytes: Buffer | undefined;
  try {
    bytes = readIfThere(file);
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}.`);
  }
  const fault = bytes && (encodingFault(bytes) ?? faultInSettings(bytes.toString(), allowsComments));
  if (fault) throw new UserError(`Cannot use ${file}: ${fault}.`);
  return bytes?.toString();
}

/** The settings as they are without us. */
export function settingsWithoutUs(paths: HookPaths, current: Content): Content {
  const ours = ourHandlersIn(current ?? '');
  if (current === undefined || ours.length === 0) return current;
  const stripped = withoutHandlers(current);
  // Taking handlers out cannot tell no file, `{ }` or an empty "hooks" from what we added. The backup can,
  // if installing into it and taking them out again gives the same: then nothing else has changed since.
  const backup = readIfThere(backupOf(paths))?.toString();
  if (backup === undefined ? isLink(paths.settingsFile) : faultInSettings(backup, paths.allowsComments))
    return stripped;
  const replayed = withHandlers(backup ?? '', new Map(ours.map(({ event, handler }) => [event, handler])));
  return withoutHandlers(replayed) === stripped ? backup : stripped;
}

/** Replaces the file, or a link's target, keeping its mode. `backup` is stored first. */
export function writeSettings(paths: HookPaths, change: { before: Content; after: Content; backup: Content }): void {
  const { before, after, backup } = change;
  const target = targetOf(paths.settingsFile);
  assertWritable(target);
  const mode = (statSync(target, { throwIfNoEntry: false })?.mode ?? 0o600) & 0o7777;
  if (backup !== undefined) writeAtomically(backupOf(paths), backup, mode);
  if (readIfThere(target)?.toString() !== before) throw new Error('another program changed it just now');
  if (after === undefined) rmSync(target);
  else writeAtomically(target, after, mode);
  if (backup === undefined) rmSync(backupOf(paths), { force: true });
}

function encodingFault(bytes: Buffer): string | undefined {
  if (/^(fffe|feff|00|..00)/.test(bytes.toString('hex', 0, 2))) return 'expected UTF-8, got UTF-16';
  if (isUtf8(bytes)) return undefined;
  const text = bytes.toString();
  return `${positionIn(text, text.indexOf('\ufffd'))}: expected UTF-8, got another encoding`;
}
