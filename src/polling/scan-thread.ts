// Both ends of the thread on which an import scans its files, while the main one writes to the database.
import { on } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import type { Adapters } from '../adapters/adapters.ts';
import type { Environment } from '../config/paths.ts';
import { codeOf, messageOf } from '../lib/errors.ts';
import { type CallLookup, type Chunk, type ScanJob, scan } from './scan.ts';
import { hasTranscripts } from './transcript-files.ts';

export interface ThreadData {
  env: Environment;
  /** Carries each `CallLookup` and its answer. The thread sleeps on `answered` meanwhile. */
  lookups: MessagePort;
  answered: Int32Array;
}

/** Each job has a port of its own, which carries its reports one way and the calls for more the other. */
interface Order {
  job: ScanJob;
  port: MessagePort;
}

type Report = { chunk: Chunk } | { failure: { message: string; code: string | undefined } } | 'done';

// The thread is this many chunks of a file ahead at most, so that memory stays flat.
const CHUNKS_AHEAD = 2;

export class ScanThread {
  readonly #worker: Worker;
  readonly #ended = new AbortController();
  #prepared: Order | undefined;

  constructor(url: string, env: Environment, lookUp: CallLookup) {
    const { port1: asking, port2: lookups } = new MessageChannel();
    const answered = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    const workerData: ThreadData = { env: { ...env }, lookups, answered };
    this.#worker = new Worker(new URL(url), { workerData, transferList: [lookups] });
    this.#worker.on('error', (error) => this.#ended.abort(error));
    asking.on('message', (question: Parameters<CallLookup>) => {
      try {
        asking.postMessage(lookUp(...question));
        Atomics.store(answered, 0, 1);
        Atomics.notify(answered, 0);
      } catch (error) {
        this.#ended.abort(error);
      }
    });
  }

  /** The thread goes on to `next` by itself. That work is used if the same job is asked for next. */
  async *scan(job: ScanJob, next: ScanJob | undefined): AsyncGenerator<Chunk> {
    const prepared = this.#prepared;
    const { port } = prepared && isDeepStrictEqual(prepared.job, job) ? prepared : this.#order(job);
    if (port !== prepared?.port) prepared?.port.close();
    this.#prepared = next && this.#order(next);
    const { signal } = this.#ended;
    try {
      for await (const [report] of on(port, 'message', { signal }) as AsyncIterable<[Report]>) {
        if (report === 'done') return;
        if ('failure' in report) throw Object.assign(new Error(), report.failure);
        port.postMessage('more');
        yield report.chunk;
      }
    } catch (error) {
      throw signal.aborted ? new Error(whyFailed(signal.reason)) : error;
    } finally {
      port.close();
    }
  }

  async stop(): Promise<void> {
    this.#prepared?.port.close();
    await this.#worker.terminate();
  }

  #order(job: ScanJob): Order {
    const { port1, port2 } = new MessageChannel();
    this.#worker.postMessage({ job, port: port2 } satisfies Order, [port2]);
    return { job, port: port1 };
  }
}

const whyFailed = (error: unknown): string =>
  codeOf(error)?.endsWith('MODULE_NOT_FOUND')
    ? 'Headspace has been updated since this server started, and must be restarted first'
    : `The thread that reads transcripts failed: ${messageOf(error)}`;

/** Runs on the thread. */
export function serveScans(parent: MessagePort, { lookups, answered }: ThreadData, adapters: Adapters): void {
  const lookUp: CallLookup = (...question) => {
    Atomics.store(answered, 0, 0);
    lookups.postMessage(question);
    // The wake-up for the answer before may still be on its way.
    while (Atomics.load(answered, 0) === 0) Atomics.wait(answered, 0, 0);
    return receiveMessageOnPort(lookups)?.message;
  };
  parent.on('message', async ({ job, port }: Order) => {
    const tell = (report: Report): void => port.postMessage(report);
    const calls = on(port, 'message', { close: ['close'] });
    const adapter = adapters.of(job);
    try {
      if (!hasTranscripts(adapter)) throw new Error(`${adapter.label} has no transcripts.`);
      let sent = 0;
      for await (const chunk of scan(adapter, job, lookUp)) {
        tell({ chunk });
        if (++sent >= CHUNKS_AHEAD && (await calls.next()).done) return;
      }
      tell('done');
    } catch (error) {
      tell({ failure: { message: messageOf(error), code: codeOf(error) } });
    }
  });
}
