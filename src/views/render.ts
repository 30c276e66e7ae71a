import { Eta } from 'eta';
import { shippedFile } from '../config/paths.ts';
import { relativePath } from '../lib/text.ts';
import { sessionPath } from '../state/paths.ts';
import * as control from './control.ts';
import { escapeExactly, escapeText } from './escape.ts';
import * as format from './format.ts';
import { icon } from './icons.ts';
import { markdown } from './markdown.ts';

/** What templates know as `h`. Those that give markup are printed with `<%~ %>`. */
const helpers = { ...format, control, icon, markdown, relativePath, sessionPath, exactly: escapeExactly };

const eta = Object.assign(
  new Eta({
    views: shippedFile('src/views/templates'),
    cache: true,
    escapeFunction: escapeText,
    functionHeader: 'const h = this.helpers;',
    // A template's indentation is for its readers, and is not sent.
    plugins: [{ processTemplate: (source: string) => source.replace(/^ +/gm, '') }],
  }),
  { helpers },
);

/** Renders `templates/<name>.eta`, in which `data` is `it`. */
export const render = (name: string, data: object): string => eta.render(name, data).trim();
