// These are the only type definitions: index.js is checked against them.

/** Reports Agent SDK sessions to Headspace. Nothing on it throws or rejects on Headspace's account. */
export function createReporter(options?: ReporterOptions): Reporter;

/** Finds the event lines in a program's output and reports them. All other output is passed on. */
export function createPipe(options?: PipeOptions): Pipe;

export interface DeliveryOptions {
  /** Default: HEADSPACE_URL, else the server that runs for this user's Headspace home. */
  url?: string;
  /** The ingest token of the server at `url`. Default: HEADSPACE_TOKEN. */
  token?: string;
  /** The label of the agent's machine. Default, for a remote server: HEADSPACE_MACHINE, else the host name. */
  machine?: string;
  /** How long to wait for a server that says nothing, before trying again later. Default: 2000. */
  timeoutMs?: number;
  /** Told of outages and of dropped events. Default: a line on stderr. */
  onError?: (error: Error) => void;
  /** Default: process.env. */
  env?: Record<string, string | undefined>;
}

export interface ReporterOptions extends DeliveryOptions {
  /** Print each event as a JSON line, for `headspace pipe` or `createPipe`, in place of posting it. */
  stdout?: boolean;
}

export interface Reporter {
  /** The `hooks` option of `query()`. */
  hooks: Hooks;
  /** A copy of `query()`'s options with our hooks after yours, and a `canUseTool` that also reports its answer. */
  options<Options extends object>(options: Options): Options;
  /** Yields a query's messages unchanged. When it is over, ends its sessions and waits for their delivery. */
  watch<Message>(messages: AsyncIterable<Message>): AsyncGenerator<Message, void>;
  /** Ends every open session and waits for delivery. It also runs when the process has nothing left to do. */
  close(outcome?: Outcome): Promise<Receipt>;
}

export type Hooks = Record<string, { hooks: ((input: HookPayload) => Promise<Record<string, never>>)[] }[]>;

export interface HookPayload {
  session_id: string;
  hook_event_name: string;
}

export interface PipeOptions extends DeliveryOptions {
  /** The session of lines that name none. Default: a new id. */
  session?: string;
  /** The directory, and so the project, of short forms that name none. Default: the current one. */
  cwd?: string;
  /** Takes the output that is not an event. `write` waits for a promise that it returns. Default: stdout. */
  output?: (bytes: Uint8Array) => unknown;
}

export interface Pipe {
  /** Takes a chunk that may be cut anywhere. Awaiting it is optional, and holds a fast source to the server's pace. */
  write(chunk: string | Uint8Array): Promise<void>;
  /** Reads an unfinished last line, ends the sessions that are still open, and waits for delivery. */
  close(outcome?: Outcome): Promise<Receipt>;
}

/** How a run ended, if not well. */
export interface Outcome {
  exitCode?: number | null;
  /** The name of the signal that ended it. */
  signal?: string | null;
  error?: unknown;
}

export interface Receipt {
  /** How many events have been given up on. `onError` was told why. */
  dropped: number;
}
