import type { Cancel } from './clock.ts';

/** One kind of news, and those who listen for it. */
export class Signal<News = void> {
  readonly #listeners = new Set<(news: News) => void>();

  subscribe(listener: (news: News) => void): Cancel {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** With `onError`, a listener that throws keeps the news from none of the others. */
  emit(news: News, onError?: (error: unknown) => void): void {
    for (const listener of this.#listeners) {
      try {
        listener(news);
      } catch (error) {
        if (!onError) throw error;
        onError(error);
      }
    }
  }
}
