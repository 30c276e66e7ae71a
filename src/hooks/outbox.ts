import { unlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Services } from '../adapters/adapters.ts';
import { type Cancel, every } from '../lib/clock.ts';
import { codeOf, HttpError, isShortage, messageOf } from '../lib/errors.ts';
import type { OwnChange } from '../tracker/change.ts';
import type { Service } from '../tracker/core.ts';
import { type Listed, listed, listInOrder } from './outbox-listing.ts';
import { Losses } from './outbox-losses.ts';
import { readEvent } from './outbox-reader.ts';
import { Senders } from './outbox-senders.ts';
import { OutboxWatch } from './outbox-watch.ts';
import type { Receiver } from './receiver.ts';

type Deps = Pick<Services, 'paths' | 'clock' | 'log' | 'machines' | 'problems' | 'adapters'>;

const SWEEP_MS = 2000;
const LAST_PASS_MS = 500;
// One transaction takes at most this much, so that a long backlog never keeps a reply waiting.
const BATCH_FILES = 100;
const BATCH_BYTES = 4 * 1024 * 1024;
// A script asks for its reply within moments, or not at all.
const UNCLAIMED_MS = 5000;
const UNCLAIMED_KEPT = 256;
// More files than this are taken while the server already serves.
const LONG_BACKLOG = 500;
// As many of a process's own files as can go ahead with a hook that is waiting.
const MOST_AHEAD = 500;
const BACKLOG_PROBLEM = 'outbox-backlog';

/** Commits the hook script's files, once each and oldest first, and only then deletes them. */
export class Outbox implements Service {
  readonly #deps: Deps;
  readonly #receive: Receiver;
  readonly #watch: OutboxWatch;
  readonly #losses: Losses;
  /** What became of events whose scripts have yet to ask, by file name. */
  readonly #unclaimed = new Map<string, { change: OwnChange; at: number }>();
  #lastPass: Promise<void> = Promise.resolve();
  #nextPass: Promise<void> | undefined;
  /** Why the last pass failed. Until the next sweep nothing more is tried, since each try may wait for a lock. */
  #failure: HttpError | undefined;
  #cancelSweeps: Cancel = () => {};
  #phase: 'starting' | 'running' | 'stopped' = 'starting';

  constructor(deps: Deps, receive: Receiver) {
    this.#deps = deps;
    this.#receive = receive;
    this.#watch = new OutboxWatch(deps, () => void this.#drain());
    this.#losses = new Losses(deps);
  }

  /** While a long backlog is being taken, this resolves when that is over. */
  catchingUp: Promise<void> | undefined;
  #onLongBacklog: (() => void) | undefined;
  #senders: Senders | undefined;
  #lastAhead: Promise<unknown> = Promise.resolve();

  async start(): Promise<void> {
    const isLong = new Promise<boolean>((resolve) => {
      this.#onLongBacklog = () => resolve(true);
    });
    const caughtUp = this.#sweep().then(() => {
      this.catchingUp = this.#onLongBacklog = this.#senders = undefined;
      this.#deps.problems.clear(BACKLOG_PROBLEM);
      if (this.#phase === 'stopped') return;
      this.#phase = 'running';
      this.#cancelSweeps = every(this.#deps.clock, SWEEP_MS, () => void this.#sweep());
    });
    if ((await Promise.race([caughtUp, isLong])) && this.#phase === 'starting') this.catchingUp = caughtUp;
  }

  async stop(): Promise<void> {
    // A machine that is about to be deleted has no next start.
    if (this.#phase === 'running') await Promise.race([this.#drain(), sleep(LAST_PASS_MS, undefined, { ref: false })]);
    this.#phase = 'stopped';
    this.#cancelSweeps();
    await this.#lastPass;
    this.#watch.close();
  }

  /** What became of a script's file, once it and all before it are committed. Undefined if no reply is owed for it. */
  async claim(name: string): Promise<OwnChange | undefined> {
    // Its hook would give up long before its turn came.
    await (this.catchingUp ? this.#takeAhead(basename(name)) : this.#drain());
    // A pass stops short of the file if a newer one has the same time and sorts before it.
    if (!this.#unclaimed.has(name) && !this.catchingUp) await this.#drain();
    const change = this.#unclaimed.get(name)?.change;
    this.#unclaimed.delete(name);
    if (!change && this.#failure) throw this.#failure;
    return change;
  }

  /** Its process's earlier events go first, so that the session gets them in order. Their hooks may be waiting too. */
  #takeAhead(name: string): Promise<void> {
    const { paths, clock } = this.#deps;
    const taken = this.#lastAhead.then(async () => {
      const file = listed(paths.outbox, name);
      if (!file) return;
      const isOld = ({ mtimeMs }: Listed): boolean => clock.now() - mtimeMs > UNCLAIMED_MS;
      for (const batch of batchesOf(this.#senders?.before(file).slice(-MOST_AHEAD) ?? []))
        await this.#takeAll(batch, isOld);
      await this.#take(file, false);
    });
    this.#lastAhead = Promise.allSettled([taken]);
    return taken;
  }

  async #takeAll(batch: Listed[], isBacklog = (_: Listed) => this.#phase === 'starting'): Promise<void> {
    const results = await Promise.allSettled(batch.map((file) => this.#take(file, isBacklog(file))));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  #sweep(): Promise<void> {
    const now = this.#deps.clock.now();
    for (const [name, { at }] of this.#unclaimed) if (now - at > UNCLAIMED_MS) this.#unclaimed.delete(name);
    this.#failure = undefined;
    try {
      this.#losses.report();
    } catch (err) {
      this.#deps.log.debug({ err }, 'Cannot tell what the outbox has lost');
    }
    return this.#drain();
  }

  /** Resolves after a pass that began after this call. All who ask meanwhile share it. */
  #drain(): Promise<void> {
    this.#nextPass ??= this.#lastPass.then(async () => {
      await nextTurn();
      this.#nextPass = undefined;
      if (this.#phase !== 'stopped' && !this.#failure) await this.#pass();
    });
    this.#lastPass = this.#nextPass;
    return this.#nextPass;
  }

  async #pass(): Promise<void> {
    const { paths, problems } = this.#deps;
    try {
      this.#watch.ensure();
      const { files, more } = listInOrder(paths.outbox);
      if (files.length > LONG_BACKLOG && this.#onLongBacklog) {
        const message = `Catching up on ${files.length} hook events from while Headspace was not running. Until then cards may be out of date.`;
        problems.report(BACKLOG_PROBLEM, message);
        this.#senders = new Senders(paths.outbox, files);
        this.#onLongBacklog();
      }
      for (const batch of batchesOf(files)) {
        if (this.#phase === 'stopped') return;
        await this.#takeAll(batch);
      }
      problems.clear('outbox');
      if (more) void this.#drain();
    } catch (error) {
      // The tracker has reported a failure of the database already.
      this.#failure =
        error instanceof HttpError ? error : new HttpError(503, `Cannot use the outbox: ${messageOf(error)}`);
      if (this.#failure !== error) problems.report('outbox', this.#failure.message);
    }
  }

  /** Reads and submits before it first waits, so a batch is one transaction, in its order. */
  async #take(file: Listed, backlog: boolean): Promise<void> {
    const { clock, machines, adapters } = this.#deps;
    try {
      const event = readEvent(file, clock.now(), adapters);
      if (!event) return;
      const change = await this.#receive({ ...event, backlog, machineId: machines.localId, trusted: true });
      if (!backlog) this.#keepForScript(file.name, change);
    } catch (error) {
      const mayPass = error instanceof HttpError ? error.statusCode === 503 : isShortage(error);
      if (mayPass) throw error;
      return this.#losses.setAside(file, messageOf(error));
    }
    try {
      unlinkSync(file.path);
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }

  #keepForScript(name: string, change: Awaited<ReturnType<Receiver>>): void {
    // Names are reused, and an earlier file's reply is not this one's.
    this.#unclaimed.delete(name);
    if ('ignored' in change || change.repeated || !change.event.reply) return;
    this.#unclaimed.set(name, { change, at: this.#deps.clock.now() });
    const [oldest = ''] = this.#unclaimed.keys();
    if (this.#unclaimed.size > UNCLAIMED_KEPT) this.#unclaimed.delete(oldest);
  }
}

function* batchesOf(files: Listed[]): Generator<Listed[]> {
  let batch: Listed[] = [];
  let bytes = 0;
  for (const file of files) {
    batch.push(file);
    bytes += file.size;
    if (batch.length < BATCH_FILES && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  yield batch;
}
