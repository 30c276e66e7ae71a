// The file that bin/notify.sh writes for each event. Installed scripts outlive upgrades, so version 1 must stay readable.

import type { Adapters } from '../adapters/adapters.ts';
import { terminalFrom } from '../adapters/terminal.ts';
import { HttpError } from '../lib/errors.ts';
import { parseBody } from '../lib/json-body.ts';
import { labelOf } from '../lib/text.ts';
import type { HookInput } from './receiver.ts';

const FIRST_LINE = 'headspace-outbox 1';
const TRAILER = Buffer.from('\nheadspace-end\n');
const HIGHEST_PID = 2 ** 22;

/** The trailer is written last, so a file without it is still being written, or never will be whole. */
export const isWhole = (bytes: Buffer): boolean => bytes.subarray(-TRAILER.length).equals(TRAILER);

/** Reads a whole file, or throws the HttpError that names what is wrong with it. */
export function parseOutboxFile(
  bytes: Buffer,
  adapters: Adapters,
): Pick<HookInput, 'cli' | 'name' | 'payload' | 'origin'> {
  const headerEnd = bytes.indexOf('\n\n');
  const [firstLine, ...lines] = bytes.toString('utf8', 0, Math.max(0, headerEnd)).split('\n');
  if (firstLine !== FIRST_LINE) throw new HttpError(400, `header: expected "${FIRST_LINE}" on its first line`);
  const header = new Map(lines.map((line) => line.split(/=(.*)/s, 2) as [string, string | undefined]));
  const field = (key: string): string | undefined => header.get(key) || undefined;
  const payload = parseBody(bytes.toString('utf8', headerEnd + 2, bytes.length - TRAILER.length));
  const cli = field('cli') ?? adapters.usual.cli;
  const event = adapters.of({ cli }).hooks?.events.find(({ slug }) => slug === field('event'));
  return { cli, name: event?.name, payload, origin: originIn(field) };
}

function originIn(field: (key: string) => string | undefined): HookInput['origin'] {
  const pid = Number(field('pid'));
  const start = field('start')?.match(/^\d+$/)?.[0] ?? null;
  return {
    process: Number.isInteger(pid) && pid > 0 && pid <= HIGHEST_PID ? { pid, start } : undefined,
    terminal: terminalFrom(field('tmux'), field('pane'), field('terminal')),
    entrypoint: labelOf(field('entrypoint')),
    headless: field('attended') === undefined ? undefined : field('attended') === '0',
  };
}
