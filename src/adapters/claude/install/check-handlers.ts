// Whether what install-hooks put in place is there, and current.

import { isDeepStrictEqual } from 'node:util';
import { commandLine } from '../../../config/command-line.ts';
import { versionAtLeast } from '../../../lib/text.ts';
import { type Finding, failure, ok, warning } from '../../finding.ts';
import { reinstall } from '../../hook-files/install.ts';
import { type Installed, ourHandlersIn } from '../../hook-files/settings-text.ts';
import { CATALOGUE, eventNamed } from '../hooks/catalogue.ts';
import type { ClaudePaths } from '../paths.ts';
import { ASSUMED_VERSION, handlersFor, scriptFinder, upToDate } from './handlers.ts';

export function checkVersion(version: string | undefined): Finding {
  if (!version)
    return warning(
      'No "claude" on PATH told its version',
      'Put it on PATH, so that the handlers are checked against it.',
    );
  const missing = CATALOGUE.filter(({ since }) => !versionAtLeast(version, since)).length;
  if (missing === 0) return ok(`Claude Code ${version}`);
  return warning(
    `Claude Code ${version} lacks ${missing} of the ${CATALOGUE.length} events, so some states are inferred`,
    `Upgrade it, then run "${commandLine('install-hooks')}".`,
  );
}

export function checkHandlers(paths: ClaudePaths, settings: string, known: string | undefined): Finding {
  const ours = ourHandlersIn(settings);
  if (ours.length === 0) return failure("Headspace's hooks are not installed", reinstall(paths));
  const version = known ?? versionInstalledFor(ours);
  const finder = scriptFinder(paths, ours);
  const wanted = handlersFor(finder, version);
  const formerWords = [
    `'${paths.installedScript.replaceAll("'", "'\\''")}'`,
    '"$HOME/.claude/hooks/notify-headspace.sh"',
  ];
  const fits = ({ event, handler, narrowed }: Installed): boolean => {
    // With no version known, whether tool events may be asynchronous is not known either.
    const comparable = (given: object = {}): object => (known ? given : { ...given, async: true });
    return (
      !narrowed && isDeepStrictEqual(comparable(wanted.get(event)), comparable(upToDate(handler, finder, formerWords)))
    );
  };
  const events = ours.map(({ event }) => event);
  const faults = Object.entries({
    missing: [...wanted.keys()].filter((event) => !events.includes(event)),
    [`unknown to Claude Code ${version}`]: events.filter((event) => !wanted.has(event)),
    'there twice': events.filter((event, index) => events.indexOf(event) < index),
    'out of date or edited': ours.filter((one) => wanted.has(one.event) && !fits(one)).map(({ event }) => event),
  }).flatMap(([fault, names]) => (names.length > 0 ? `${fault}: ${names.join(', ')}` : []));
  return faults.length > 0
    ? failure(`Handlers are ${faults.join('; ')}`, reinstall(paths))
    : ok(`${ours.length} handlers are installed`);
}

const versionInstalledFor = (ours: Installed[]): string =>
  ours
    .flatMap(({ event }) => eventNamed(event)?.since ?? [])
    .reduce((newest, since) => (versionAtLeast(newest, since) ? newest : since), ASSUMED_VERSION);
