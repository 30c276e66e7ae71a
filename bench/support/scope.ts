export interface Figure {
  name: string;
  measured: string;
  baseline: string;
  target: string;
  met: boolean;
}

export type Benchmark = (scope: Scope) => AsyncGenerator<Figure>;

/** What a benchmark has started, to be undone when it is over. */
export class Scope {
  readonly #steps: (() => unknown)[] = [];

  defer(step: () => unknown): void {
    this.#steps.push(step);
  }

  async close(): Promise<void> {
    for (const step of this.#steps.splice(0).reverse()) await step();
  }
}
