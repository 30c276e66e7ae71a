// Syntax colours for the lines of a diff. highlight.js and each language are loaded when they are first needed.

import { createRequire } from 'node:module';
import { basename, extname } from 'node:path';
import { createContext, Script } from 'node:vm';
import type { HLJSApi } from 'highlight.js';

/** A run of text, and the class that colours it. */
export type Token = [text: string, style: string];

const EXTENSIONS = `typescript ts tsx mts cts, javascript js jsx mjs cjs, python py pyi, ruby rb rake, go, rust rs, java, kotlin kt kts, swift,
  c h, cpp cc cxx hpp hh, csharp cs, objectivec m mm, php, bash sh zsh, sql, json jsonc, yaml yml, ini toml cfg, xml html htm svg vue svelte,
  css, scss, less, markdown md, lua, dart, scala, elixir ex exs, haskell hs, r, perl pl, graphql gql, protobuf proto, dockerfile, makefile mk`;
const LANGUAGES = new Map(
  EXTENSIONS.split(/,\s*/).flatMap((entry) =>
    entry.split(' ').map((extension, _, [language]) => [extension, language] as const),
  ),
);
const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#x27;': "'" };

const ALWAYS_QUICK = 1000;
const PATIENCE_MS = 40;
const timed = createContext();

export type Highlighter = (lines: string[]) => Token[][];

export const plain: Highlighter = (lines) => lines.map((line) => [[line, '']]);

export function highlighterFor(path: string): Highlighter {
  const language = LANGUAGES.get((extname(path).slice(1) || basename(path)).toLowerCase());
  if (!language) return plain;
  const require = createRequire(import.meta.url);
  const library: HLJSApi = require('highlight.js/lib/core');
  if (!library.getLanguage(language))
    library.registerLanguage(language, require(`highlight.js/lib/languages/${language}`));
  const colour = (text: string): Token[][] =>
    tokensIn(library.highlight(text, { language, ignoreIllegals: true }).value);
  // The first use compiles the language, which must not be stopped halfway.
  colour('');
  let isTooSlow = false;
  return (lines) => {
    const text = lines.join('\n');
    if (text.length < ALWAYS_QUICK) return colour(text);
    try {
      // Some grammars take seconds over long lines, and only a script's timeout can stop a regular expression.
      if (!isTooSlow)
        return new Script('run()').runInContext(Object.assign(timed, { run: () => colour(text) }), {
          timeout: PATIENCE_MS,
        });
    } catch {
      isTooSlow = true;
    }
    return plain(lines);
  };
}

/** The library gives nested spans that run across lines. A token takes the class of its innermost. */
function tokensIn(html: string): Token[][] {
  const lines: Token[][] = [[]];
  const styles: string[] = [];
  for (const [part, style] of html.matchAll(/<span class="(?:hljs-)?([\w-]*)[^"]*">|<\/span>|\n|[^<\n]+/g)) {
    if (style !== undefined) styles.push(style);
    else if (part === '</span>') styles.pop();
    else if (part === '\n') lines.push([]);
    else lines.at(-1)?.push([part.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity), styles.at(-1) ?? '']);
  }
  return lines;
}
