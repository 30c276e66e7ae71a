import { hash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { shippedFile } from '../paths.ts';

interface Asset {
  type: string;
  text: string;
}

interface Assets {
  /** Changes with any file, so that browsers may keep each for ever. */
  version: string;
  /** Every page loads these modules; each does nothing where its elements are missing. */
  modules: string[];
  files: Map<string, Asset>;
}

const SCRIPT = 'text/javascript; charset=utf-8';
// The other sheets build on these, and follow in the order of their names.
const FIRST_SHEETS = ['tokens.css', 'base.css', 'components.css'];

let loaded: Assets | undefined;

/** Everything in styles/ as one sheet, each module in browser/, and htmx. They are read once, when first wanted. */
export function assets(): Assets {
  loaded ??= load();
  return loaded;
}

function load(): Assets {
  const modules = namesIn('browser', '.js');
  const sheets = [...new Set([...FIRST_SHEETS, ...namesIn('styles', '.css')])];
  const htmx = readFileSync(createRequire(import.meta.url).resolve('htmx.org/dist/htmx.min.js'), 'utf8');
  const files = new Map<string, Asset>([
    ['app.css', { type: 'text/css; charset=utf-8', text: sheets.map((name) => read('styles', name)).join('\n') }],
    ['htmx.js', { type: SCRIPT, text: htmx }],
    ...modules.map((name): [string, Asset] => [name, { type: SCRIPT, text: read('browser', name) }]),
  ]);
  return { version: hash('sha1', JSON.stringify([...files])).slice(0, 10), modules, files };
}

const pathOf = (folder: string): string => shippedFile(`src/views/${folder}`);
const read = (folder: string, name: string): string => readFileSync(join(pathOf(folder), name), 'utf8');
const namesIn = (folder: string, ending: string): string[] =>
  readdirSync(pathOf(folder))
    .filter((name) => name.endsWith(ending))
    .sort();
