/** The part of htmx that our modules use. */
declare const htmx: {
  swap(context: { text: string; target: Element; sourceElement: Element; swap: string }): Promise<void>;
};

interface HtmxDetail {
  ctx: {
    text: string;
    sourceElement: HTMLElement;
    sourceEvent: UIEvent;
    request: { method: string; headers: Record<string, string> };
    response?: { status: number };
  };
  tasks: { type: string; fragment: DocumentFragment }[];
}

type HtmxEvent =
  `htmx:${'config:request' | 'before:swap' | 'after:swap' | 'finally:request' | 'response:error' | 'error'}`;

interface DocumentEventMap extends Record<HtmxEvent, CustomEvent<HtmxDetail>> {}
