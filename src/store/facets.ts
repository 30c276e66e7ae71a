import type { Session } from '../state/session.ts';
import type { Sql } from './sql.ts';

const MOST_VALUES = 500;

/** It hops through a column's index from one value to the next, where DISTINCT would read all of it. */
const valuesOf = (table: string, column: string): string => `WITH RECURSIVE found (value) AS (
  SELECT min(${column}) FROM ${table}
  UNION ALL
  SELECT (SELECT min(${column}) FROM ${table} WHERE ${column} > value) FROM found WHERE value IS NOT NULL LIMIT ${MOST_VALUES}
)`;

/** What the event log can be filtered by. */
export class Facets {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  types(): string[] {
    return this.#valuesOf('events', 'type');
  }

  clis(): string[] {
    return this.#valuesOf('sessions', 'cli');
  }

  #valuesOf(table: string, column: string): string[] {
    const rows = this.#sql.all<{ value: string | null }>(`${valuesOf(table, column)} SELECT value FROM found`);
    return rows.flatMap(({ value }) => value ?? []);
  }

  projects(): Pick<Session, 'machineId' | 'projectPath'>[] {
    return this.#sql.all(
      `${valuesOf('sessions', 'project_path')}
       SELECT DISTINCT machine_id AS machineId, nullif(project_path, '') AS projectPath FROM found JOIN sessions ON project_path = value`,
    );
  }
}
