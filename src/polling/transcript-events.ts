import type { ReportedReply, TranscriptLine } from '../adapters/adapter.ts';
import type { Services } from '../adapters/adapters.ts';
import { deliveryAt, type SessionEvent, type Translation } from '../state/event.ts';
import { type Fact, factIn } from '../state/facts.ts';
import { concludedReply, REPLY_SILENCE_MS } from '../state/reducer.ts';
import { isLive } from '../state/session.ts';
import { type CostReport, promptSize, type Reply, type Tokens } from '../state/usage.ts';
import type { Attributes } from '../state/working-state.ts';
import type { Cursor } from '../store/progress.ts';
import type { Pricer } from './prices.ts';
import type { Chunk } from './scan.ts';
import type { TranscriptAdapter, TranscriptFile } from './transcript-files.ts';

type Deps = Pick<Services, 'clock' | 'tracker' | 'machines'>;

/** A line older than this shows nothing about whether its session still runs. */
export const RECENT_MS = 5 * 60_000;

export interface LineOptions {
  price: Pricer;
  /** Make no card for a session that has none. */
  importing: boolean;
  /** Of lines before this time, only the usage is taken. */
  keptSince: number;
  isFromStart: boolean;
  /** Take the usage and nothing else. */
  usageOnly: boolean;
  /** It is changed as lines are read, and stored with them. */
  memo: Cursor['memo'];
}

/** Turns the lines of one transcript file into events for the tracker. */
export class TranscriptEvents {
  /** How many lines could not be read. */
  broken = 0;
  hasReplies = false;
  /** The CLI's latest cost figure among the lines, or else an earlier one that still ends the file. */
  get lastCost(): CostReport | undefined {
    return this.#cost ?? this.#options.memo.cost;
  }
  #cost: CostReport | undefined;
  readonly #deps: Deps;
  readonly #adapter: TranscriptAdapter;
  readonly #file: TranscriptFile;
  readonly #options: LineOptions;
  readonly #replies = new Map<string, Reply>();
  #events: SessionEvent[] = [];
  /** The last usage in these lines is the CLI's own figure, which an earlier reading has seen. */
  endsInRepeatedCost = false;
  #attributes: Attributes = {};
  #isLive = false;
  #isRepeat = false;

  #at = 0;

  constructor(deps: Deps, adapter: TranscriptAdapter, file: TranscriptFile, options: LineOptions) {
    this.#deps = deps;
    this.#adapter = adapter;
    this.#file = file;
    this.#options = options;
  }

  /** The session's first directory. */
  get root(): string | undefined {
    return this.#options.memo.root;
  }

  costEvent(cost: CostReport): SessionEvent {
    return Object.assign(this.#add({ facts: [], passive: true }, cost.at), { cost });
  }

  from({ lines, broken, isRepeat }: Chunk): SessionEvent[] {
    this.broken += broken;
    this.#isRepeat = isRepeat;
    const { tracker, machines, clock } = this.#deps;
    const session = tracker.session(machines.localId, this.#file.sessionId);
    this.#isLive = isLive(session);
    this.#at ||= session?.lastActiveAt ?? Math.min(this.#file.modifiedAt, clock.now());
    this.#events = [];
    for (const line of lines) this.#read(line);
    this.#addReplies();
    return this.#events;
  }

  /** History gets no ticks, and only the silence after a reply with no stop reason tells that its turn is over. */
  closingTick(): SessionEvent | undefined {
    const { tracker, machines, clock } = this.#deps;
    const session = tracker.state({ machineId: machines.localId, id: this.#file.sessionId });
    const at = this.#at + REPLY_SILENCE_MS;
    const historyAfterMs = this.#options.importing && !this.#isLive ? 0 : RECENT_MS;
    const tick: Translation = { facts: [{ kind: 'tick' }], passive: true };
    const isDue = session && !this.#isTooOld(this.#at) && clock.now() - at > historyAfterMs;
    return isDue && concludedReply(session, { ...tick, at, source: 'transcript' }) ? this.#add(tick, at) : undefined;
  }

  #read(line: TranscriptLine): void {
    const { memo, keptSince } = this.#options;
    const at = line.at ? Math.min(line.at, this.#deps.clock.now()) : this.#at;
    if (this.#isTooOld(at) !== this.#isTooOld(this.#at)) this.#addReplies();
    this.#at = at;
    this.#attributes = line.attributes ?? this.#attributes;
    if (line.at && this.#options.isFromStart) memo.firstAt ??= at;
    if (line.replies?.length || line.cost) this.endsInRepeatedCost = this.#isRepeat && line.cost !== undefined;
    memo.root ??= this.#attributes.cwd;
    for (const reply of line.replies ?? []) this.#keepReply(reply);
    if (line.replies?.length || line.events.some((event) => factIn(event, 'turn-started'))) memo.cost = undefined;
    if (line.cost) {
      this.#addReplies();
      this.#cost = memo.cost = { ...line.cost, at };
      this.costEvent(this.#cost);
    }
    if (this.#isTooOld(at)) {
      memo.skippedBefore = keptSince;
      return;
    }
    for (const translation of line.events) {
      const event = this.#add(translation, Math.min(translation.at ?? at, at));
      event.counted = this.#isRepeat && at >= (memo.former?.skippedBefore ?? 0);
      // A fork copies its parent's lines, and a file that has moved may be read again.
      if (event.line && translation.identity) event.receipt = { sentAt: event.at, id: String(translation.identity) };
    }
  }

  /** A session that runs keeps what its card needs, however old that is. */
  #isTooOld(at: number): boolean {
    return this.#options.usageOnly || (!this.#isLive && at < this.#options.keptSince);
  }

  #keepReply({ id, variant = '', model, bills, subagentId, incomplete = false, context }: ReportedReply): void {
    const known = this.#replies.get(`${id}/${variant}`);
    const costs = bills.map((bill) => this.#options.price(this.#adapter.model?.provider, model, this.#at, bill));
    const cost = costs.includes(null) ? null : costs.reduce<number>((sum, part) => sum + (part ?? 0), 0);
    const most = (kind: keyof Tokens): number =>
      Math.max(
        known?.[kind] ?? 0,
        bills.reduce((sum, bill) => sum + bill[kind], 0),
      );
    const tokens = {
      input: most('input'),
      output: most('output'),
      cacheRead: most('cacheRead'),
      cacheWrite: most('cacheWrite'),
    };
    this.#replies.set(`${id}/${variant}`, {
      id,
      variant,
      model,
      subagentId: subagentId ?? null,
      at: known?.at ?? this.#at,
      cost: cost === null || known?.cost === null ? null : Math.max(cost, known?.cost ?? 0),
      incomplete: incomplete && (known?.incomplete ?? true),
      context: context === undefined ? promptSize(tokens) : context || (known?.context ?? 0),
      ...tokens,
    });
    this.hasReplies = true;
  }

  #addReplies(): void {
    const replies = [...this.#replies.values()];
    this.#replies.clear();
    if (replies.length === 0) return;
    const main = replies.findLast(({ subagentId, context }) => subagentId === null && context > 0);
    const facts: Fact[] = main ? [{ kind: 'context-used', tokens: main.context }] : [];
    const at = main?.at ?? this.#at;
    const passive = this.#isTooOld(this.#at);
    this.#add({ facts, attributes: { model: main?.model }, passive }, at).replies = replies;
  }

  #add({ facts, line, exact, subagentId, turnId, passive, attributes: own }: Translation, at: number): SessionEvent {
    const now = this.#deps.clock.now();
    const isHistory = !this.#isLive && (this.#options.importing || now - at > RECENT_MS);
    const event: SessionEvent = {
      cli: this.#adapter.cli,
      machineId: this.#deps.machines.localId,
      sessionId: this.#file.sessionId,
      delivery: isHistory ? 'import' : deliveryAt(at, now),
      trusted: true,
      source: 'transcript',
      attributes: Object.assign({}, own, this.#attributes),
      at,
      facts,
      line,
      exact,
      subagentId,
      turnId,
      passive,
    };
    // Its project is that of its first directory, wherever it has gone since.
    if (this.#isTooOld(at)) event.attributes = { cwd: this.#options.memo.root };
    this.#events.push(event);
    return event;
  }
}
