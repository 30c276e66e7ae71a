/** The part of htmx that our modules call. */
declare const htmx: {
  swap(context: { text: string; target: Element; sourceElement: Element; swap: string }): Promise<void>;
};
