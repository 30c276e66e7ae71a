import { readFileSync } from 'node:fs';
import { shippedFile } from '../config/paths.ts';

const drawn = new Map<string, string>();

/** An icon of public/icons, inline. It is decoration: the text beside it has to say the same. */
export function icon(name: string): string {
  const svg = drawn.get(name) ?? readFileSync(shippedFile(`src/views/public/icons/${name}.svg`), 'utf8').trim();
  drawn.set(name, svg);
  return svg;
}
