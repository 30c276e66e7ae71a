import { hash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { shippedFile } from '../config/paths.ts';

const PUBLIC = shippedFile('src/views/public');

/** Files that the browser gets from outside public/, by the name under which it asks for them. */
const BORROWED = new Map([
  ['htmx.js', createRequire(import.meta.url).resolve('htmx.org/dist/htmx.min.js')],
  ['durations.js', shippedFile('src/lib/durations.js')],
]);

/** An asset's name within a folder, and that folder. */
export function locateAsset(name: string): [name: string, root: string] {
  const borrowed = BORROWED.get(name);
  return borrowed ? [basename(borrowed), dirname(borrowed)] : [name, PUBLIC];
}

const STYLES =
  'base components agent board card control devices feed frame history insights launch request review story'.split(' ');

/** As one sheet, since each small file's request and headers would outweigh it. */
export const allStyles = (): string =>
  STYLES.map((name) => readFileSync(join(PUBLIC, 'styles', `${name}.css`), 'utf8')).join('');

let version: string | undefined;

/** It is part of each asset's address and changes with any of them, so browsers may keep them for ever. */
export function assetVersion(): string {
  const own = (): string[] =>
    readdirSync(PUBLIC, { recursive: true, withFileTypes: true })
      .filter((file) => file.isFile())
      .map((file) => join(file.parentPath, file.name));
  version ??= hash('sha1', Buffer.concat([...own(), ...BORROWED.values()].map((path) => readFileSync(path)))).slice(
    0,
    10,
  );
  return version;
}
