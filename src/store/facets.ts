import type { Sql } from './sql.ts';

const MOST_VALUES = 500;

/** What the event log can be filtered by. */
export class Facets {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** It hops through the column's index from one value to the next, where DISTINCT would read all of it. */
  valuesOf(column: 'type' | 'project'): string[] {
    const table = column === 'type' ? 'events' : 'sessions';
    const rows = this.#sql.all<{ value: string | null }>(
      `WITH RECURSIVE found (value) AS (
         SELECT min(${column}) FROM ${table}
         UNION ALL
         SELECT (SELECT min(${column}) FROM ${table} WHERE ${column} > value) FROM found WHERE value IS NOT NULL LIMIT ${MOST_VALUES}
       )
       SELECT value FROM found`,
    );
    return rows.flatMap(({ value }) => value ?? []);
  }
}
