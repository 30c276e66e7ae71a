import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';

export type SqlValue = string | number | null;

/** A connection that prepares each statement once. */
export class Sql {
  readonly #database: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  readonly #onCommit: ((rows: number) => void) | undefined;
  #rows = 0;

  constructor(database: DatabaseSyncInstance, onCommit?: (rows: number) => void) {
    this.#database = database;
    this.#onCommit = onCommit;
  }

  run(text: string, ...values: SqlValue[]): { changes: number; lastInsertRowid: number } {
    const { changes, lastInsertRowid } = this.#prepared(text).run(...values);
    this.#rows += Number(changes);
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
    this.#rows = 0;
    try {
      const result = work();
      this.run('COMMIT');
      this.#onCommit?.(this.#rows);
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
    const statement = this.#statements.get(text) ?? this.#database.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }
}
