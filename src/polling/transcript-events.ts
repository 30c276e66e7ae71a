import type { Adapter, TranscriptLine, Transcripts } from '../adapters/adapter.ts';
import type { Services } from '../adapters/adapters.ts';
import { digest } from '../lib/digest.ts';
import { parseObject } from '../lib/json.ts';
import { isTooDeep } from '../lib/json-depth.ts';
import { deliveryAt, type SessionEvent, type Translation } from '../state/event.ts';
import { type Fact, factIn } from '../state/facts.ts';
import { REPLY_SILENCE_MS } from '../state/reducer.ts';
import { isLive } from '../state/session.ts';
import type { Reply } from '../state/usage.ts';
import type { Attributes } from '../state/working-state.ts';
import type { Pricer } from './prices.ts';
import type { TranscriptAdapter, TranscriptFile } from './transcript-files.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines'>;

/** A line older than this shows nothing about whether its session still runs. */
export const RECENT_MS = 5 * 60_000;

/** Turns the lines of one transcript file into events for the tracker. */
export class TranscriptEvents {
  /** How many lines could not be read. */
  broken = 0;
  /** The CLI's cost figure, if no reply has come after it. */
  closingCost: SessionEvent | undefined;
  readonly #deps: Deps;
  readonly #adapter: Adapter;
  readonly #file: TranscriptFile;
  readonly #translate: ReturnType<Transcripts['reader']>;
  readonly #price: Pricer;
  readonly #importing: boolean;
  readonly #replies = new Map<string, Reply>();
  #events: SessionEvent[] = [];
  #attributes: Attributes = {};
  #isLive = false;
  #at = 0;

  constructor(deps: Deps, adapter: TranscriptAdapter, file: TranscriptFile, price: Pricer, importing: boolean) {
    this.#deps = deps;
    this.#adapter = adapter;
    this.#file = file;
    this.#translate = adapter.transcripts.reader({
      ...file,
      callStart: (id) => factIn(deps.store.events.callStart(file.sessionId, id) ?? { facts: [] }, 'call-started'),
    });
    this.#price = price;
    this.#importing = importing;
  }

  from(lines: (string | null)[]): SessionEvent[] {
    const { tracker, machines, clock } = this.#deps;
    const session = tracker.session(machines.localId, this.#file.sessionId);
    this.#isLive = isLive(session);
    this.#at ||= session?.lastActiveAt ?? Math.min(this.#file.modifiedAt, clock.now());
    this.#events = [];
    for (const text of lines) {
      const line = text === null || isTooDeep(text) ? undefined : parseObject(text);
      if (line) this.#read(this.#translate(line));
      else if (text?.trim() !== '') this.broken++;
    }
    const endsInReply = this.#events.at(-1)?.facts.some(({ kind }) => kind === 'replied');
    this.#addReplies();
    // History gets no ticks, and only the silence after such a reply tells that its turn is over.
    if (endsInReply && clock.now() - this.#at > RECENT_MS + REPLY_SILENCE_MS)
      this.#add({ facts: [{ kind: 'tick' }], passive: true }, this.#at + REPLY_SILENCE_MS);
    return this.#events;
  }

  #read(line: TranscriptLine | undefined): void {
    if (!line) return;
    if (line.at) this.#at = Math.min(line.at, this.#deps.clock.now());
    this.#attributes = line.attributes ?? this.#attributes;
    if (line.reply) this.#keepReply(line.reply);
    if (line.cost) {
      this.#addReplies();
      this.closingCost = this.#add({ facts: [], passive: true }, this.#at);
      this.closingCost.cost = { ...line.cost, at: this.#at };
    }
    for (const translation of line.events) {
      const event = this.#add(translation, this.#at);
      // A fork copies its parent's lines, and a file that has moved may be read again.
      if (event.line && translation.identity)
        event.receipt = { sentAt: this.#at, id: digest([translation.identity, event.line.summary]) };
    }
  }

  #keepReply({ id, model, tokens, subagentId }: NonNullable<TranscriptLine['reply']>): void {
    const most = { ...tokens };
    const known = this.#replies.get(id);
    for (const field of ['input', 'output', 'cacheRead', 'cacheWrite'] as const)
      most[field] = Math.max(most[field], known?.[field] ?? 0);
    const cost = this.#price(this.#adapter.model?.provider, model, this.#at, most);
    this.#replies.set(id, { id, model, subagentId: subagentId ?? null, at: this.#at, cost, ...most });
    this.closingCost = undefined;
  }

  #addReplies(): void {
    const replies = [...this.#replies.values()];
    this.#replies.clear();
    const at = replies.at(-1)?.at;
    if (at === undefined) return;
    const promptOf = ({ input, cacheRead, cacheWrite }: Reply): number => input + cacheRead + cacheWrite;
    const main = replies.findLast((reply) => reply.subagentId === null && promptOf(reply) > 0);
    const facts: Fact[] = main ? [{ kind: 'context-used', tokens: promptOf(main) }] : [];
    this.#add({ facts, attributes: { model: main?.model } }, main?.at ?? at).replies = replies;
  }

  #add({ facts, line, exact, subagentId, turnId, passive, attributes: own }: Translation, at: number): SessionEvent {
    const now = this.#deps.clock.now();
    const isHistory = !this.#isLive && (this.#importing || now - at > RECENT_MS);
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
    this.#events.push(event);
    return event;
  }
}
