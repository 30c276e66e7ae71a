import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';

export type SqlValue = string | number | null;

/** A connection that prepares each statement once. */
export class Sql {
  readonly #database: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  constructor(database: DatabaseSyncInstance) {
    this.#database = database;
  }

  run(text: string, ...values: SqlValue[]): { changes: number; lastInsertRowid: number } {
    const { changes, lastInsertRowid } = this.#prepared(text).run(...values);

    return { changes: Number(changes), lastInsertRowid: Number(lastInsertRowid) };
  }

  get<Row>(text: string, ...values: SqlValue[]): Row | undefined {
    // `all` runs a statement to its end; one that is left half-way would keep a read transaction open.
    return this.all<Row>(text, ...values)[0];
  }

  all<Row>(text: string, ...values: SqlValue[]): Row[] {
    return this.#prepared(text).all(...values) as Row[];
  }

  exec(script: string): void {
    this.#database.exec(script);
  }

  transaction<Result>(work: () => Result): Result {
    this.run('BEGIN IMMEDIATE');

    try {
      const result = work();
      this.run('COMMIT');

      return result;
    } catch (error) {
      if (this.#database.isTransaction) this.exec('ROLLBACK');
      throw error;
    }
  }

  close(): void {
    this.#statements.clear();
    this.#database.close();
  }

  #prepared(text: string): StatementSyncInstance {
    const known = this.#statements.get(text);
    if (known) return known;
    const statement = this.#database.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }
}
