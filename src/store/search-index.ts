import { crc32 } from 'node:zlib';
import type { EventKind, LoggedEvent } from '../state/event.ts';
import { indexable, searchable, spacedOut, unhumped } from './search-words.ts';
import type { Sql } from './sql.ts';

interface Tags {
  sessionId?: string | null;
  machineId?: string;
  project?: string | null;
  type?: string;
  kind?: EventKind;
}

type Indexed = Omit<LoggedEvent, 'seq'>;

const SUFFIX = /(?<=.{2})(?:(?<=(.))\1?(?:ing|ed)|ations?|ions?|ments?|ies|es|ers?|[esy])$/;
const ENDINGS = 'e s es ed ing y ies ied er ers ion ions ation ations ment ments'.split(' ');
const MOST_WORDS = 16;
const MOST_COMPLETIONS = 40;
const LAST_TOKEN = /[\p{L}\p{N}\p{M}]+(?=[^\p{L}\p{N}]*$)/u;

/**
 * The full-text index of the event log. It also holds a tag for each filter, so that any mix of filters and words is
 * an intersection within the index, however rare its matches. Tags are hashes: a query checks the columns too.
 */
export class SearchIndex {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  add(event: Indexed): void {
    const words = indexable([event.summary, ...(event.words ?? [])].join('\n'));
    const insert = 'INSERT INTO event_words (rowid, words, tags) VALUES (?, ?, ?)';
    this.#sql.run(insert, event.id, words.replaceAll('\0', ' '), tagsOf(event).join(' '));
  }

  replace(event: Indexed): void {
    this.remove(event.id);
    this.add(event);
  }

  /** The ids of the latest prompts that have a word with the keyword's English stem. */
  promptsWith(keyword: string, limit: number): number[] {
    // The index itself does not stem, so the words that could share the stem are tried in one that does.
    this.#sql.exec(`CREATE VIRTUAL TABLE IF NOT EXISTS temp.stems USING fts5 (word, tokenize = 'porter unicode61');
      DELETE FROM temp.stems`);
    const start = keyword.replace(SUFFIX, '');
    const usual = ENDINGS.flatMap((ending) => [start + ending, start + start.slice(-1) + ending]);
    for (const word of new Set([keyword, ...usual, ...this.#completionsOf(start)]))
      this.#sql.run('INSERT INTO temp.stems (word) VALUES (?)', word);
    const forms = this.#sql.all<{ word: string }>('SELECT word FROM temp.stems(?)', quoted(keyword));
    const words = [keyword, ...forms.map(({ word }) => word)].map(quoted).join(' OR ');
    const match = `${this.expression({ kind: 'prompt' }, undefined)} AND words: (${words})`;
    const query = 'SELECT rowid AS id FROM event_words(?) ORDER BY rowid DESC LIMIT ?';
    return this.#sql.all<{ id: number }>(query, match, limit).map(({ id }) => id);
  }

  remove(id: number): void {
    this.#sql.run('DELETE FROM event_words WHERE rowid = ?', id);
  }

  /** What `event_words` must MATCH. Every word must occur, the last perhaps unfinished, and one of the `projects`. */
  expression(tags: Tags, search: string | undefined, projects: string[] = []): string {
    const anyOf = (column: string, phrases: string[]): string =>
      `${column}: (${[...new Set(phrases)].map(quoted).join(' OR ')})`;
    const terms = tagsOf(tags).map((tag) => anyOf('tags', [tag]));
    if (projects.length > 0)
      terms.push(
        anyOf(
          'tags',
          projects.flatMap((project) => tagsOf({ project })),
        ),
      );
    if (search === undefined) return terms.join(' AND ');
    const words = search
      .toWellFormed()
      .split(/[\s\0]+/)
      .filter((word) => LAST_TOKEN.test(word))
      .slice(0, MOST_WORDS)
      .map((word) => [...new Set([spacedOut(word), spacedOut(unhumped(word))])]);
    const last = (words.pop() ?? ['']).flatMap((form) => this.#completionsOf(form));
    return [...terms, ...[...words, last].map((forms) => anyOf('words', forms))].join(' AND ');
  }

  /** An expression less the events that have any of these tags. */
  without(expression: string, unwanted: Tags[]): string {
    return `(${expression}) NOT tags: (${unwanted.flatMap(tagsOf).map(quoted).join(' OR ')})`;
  }

  /** An expression for the events of one session alone. */
  within(expression: string, sessionId: string): string {
    return `${this.expression({ sessionId }, undefined)} AND ${expression}`;
  }

  /** FTS5's own prefix search reads every match before it gives the first, and would hold up the hooks. */
  #completionsOf(word: string): string[] {
    const token = LAST_TOKEN.exec(word);
    if (!token) return [word];
    const prefix = searchable(token[0]);
    const completions = [word];
    for (let after = prefix; completions.length <= MOST_COMPLETIONS; ) {
      const term = this.#sql.get<{ term: string }>(
        'SELECT term FROM event_terms WHERE term >= ? LIMIT 1',
        `${after}\x01`,
      )?.term;
      if (!term?.startsWith(prefix)) break;
      completions.push(word.slice(0, token.index) + term);
      after = term;
    }
    return completions;
  }
}

/** Nothing typed is read as FTS5 syntax. */
const quoted = (text: string): string => `"${text.replaceAll('"', '""').replaceAll('\0', ' ')}"`;

// Tags begin with a private-use character, so that they are no word's completion.
const tagsOf = ({ sessionId, machineId, project, type, kind }: Tags): string[] =>
  [sessionId, machineId, project, type, kind === 'prompt' ? kind : undefined]
    .map((value, place) => (typeof value === 'string' ? `\ue000${crc32(value, place).toString(36)}` : ''))
    .filter(Boolean);
