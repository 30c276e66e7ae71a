import type { Core } from '../core.ts';
import { isTooDeep } from '../events/depth.ts';
import { draftOf } from '../events/entry.ts';
import { observe, replyPreview } from '../events/observe.ts';
import { maskCredentials, sanitize } from '../events/sanitize.ts';
import { digest } from '../events/tools.ts';
import { type JsonObject, objectOf, parseObject, textOf } from '../json.ts';
import type { Fact, Observation } from '../state/observation.ts';
import { REPLY_SILENCE_MS } from '../state/reducer.ts';
import type { Attributes } from '../state/session.ts';
import type { Reply } from '../state/usage.ts';
import { labelOf } from '../text.ts';
import { type Delivery, deliveryAt, type Report } from '../tracker/report.ts';
import type { Pricer } from './prices.ts';
import type { TranscriptFile } from './transcript-files.ts';
import { attributesOf, type Meaning, meaningOf, type PolledEvent } from './transcript-line.ts';

/** A line older than this shows nothing about whether its session still runs. */
export const RECENT_MS = 5 * 60_000;
const OPEN_CALLS_KEPT = 256;

/** Turns the lines of one transcript file into reports for the tracker. */
export class TranscriptReports {
  /** How many lines could not be read. */
  broken = 0;
  /** The CLI's cost figure, if no reply has come after it. */
  closingCost: Report | undefined;
  readonly #core: Core;
  readonly #file: TranscriptFile;
  readonly #price: Pricer;
  readonly #importing: boolean;
  readonly #openCalls = new Map<string, JsonObject>();
  readonly #replies = new Map<string, Reply>();
  #reports: Report[] = [];
  #attributes: Attributes = {};
  #isLive = false;
  #at = 0;

  constructor(core: Core, file: TranscriptFile, price: Pricer, importing: boolean) {
    this.#core = core;
    this.#file = file;
    this.#price = price;
    this.#importing = importing;
  }

  from(lines: (string | null)[]): Report[] {
    const { tracker, machines, clock } = this.#core;
    const session = tracker.session(machines.localId, this.#file.sessionId);
    this.#isLive = session !== undefined && session.status.state !== 'ended';
    this.#at ||= session?.lastActiveAt ?? Math.min(this.#file.modifiedAt, clock.now());
    this.#reports = [];
    for (const text of lines) {
      const line = text === null || isTooDeep(text) ? undefined : parseObject(text);
      if (line) this.#read(line);
      else if (text?.trim() !== '') this.broken++;
    }
    const endsInReply = this.#reports.at(-1)?.observation.facts.some(({ kind }) => kind === 'replied');
    this.#reportReplies();
    // History gets no ticks, and only the silence after such a reply tells that its turn is over.
    if (endsInReply && clock.now() - this.#at > RECENT_MS + REPLY_SILENCE_MS)
      this.#report({ at: this.#at + REPLY_SILENCE_MS, facts: [{ kind: 'tick' }], passive: true });
    return this.#reports;
  }

  #read(line: JsonObject): void {
    const subagentId =
      this.#file.subagentId ?? (line.isSidechain === true ? (labelOf(line.agentId) ?? 'sidechain') : undefined);
    const { events = [], facts = [], attributes, reply, cost } = meaningOf(line, subagentId !== undefined);
    if (events.length === 0 && facts.length === 0 && !attributes && !reply) return;
    const stamp = Date.parse(textOf(line.timestamp) ?? '');
    if (stamp > 0) this.#at = Math.min(stamp, this.#core.clock.now());
    if (!subagentId && line.cwd) this.#attributes = attributesOf(line, this.#file.path);

    for (const [index, event] of events.entries())
      this.#reportEvent(event, subagentId, line.uuid ? [line.uuid, index] : [this.#file.sessionId, line, index]);
    if (reply) this.#keepReply(reply, subagentId);
    if (facts.length === 0 && !attributes) return;
    if (cost) this.#reportReplies();
    const isBookkeeping = !(stamp > 0) || facts.some(({ kind }) => kind === 'ended');
    const report = this.#report({ facts: facts.map(forCard), subagentId, attributes, passive: isBookkeeping });
    if (cost) this.closingCost = Object.assign(report, { cost: { ...cost, at: this.#at } });
  }

  #reportEvent(
    { name, payload: told, unlogged }: PolledEvent,
    subagentId: string | undefined,
    identity: unknown,
  ): void {
    const { sessionId } = this.#file;
    const callId = textOf(told.tool_use_id);
    const payload = {
      hook_event_name: name,
      session_id: sessionId,
      source: 'transcript',
      ...(subagentId && { agent_id: subagentId }),
      ...(callId && name !== 'PreToolUse' && this.#closeCall(callId)),
      ...sanitize(told),
    };
    if (callId && name === 'PreToolUse') this.#openCall(callId, payload);
    const report = this.#report(
      observe({ name, payload, raw: payload, at: this.#at, source: 'transcript', requestId: '' }),
    );
    if (unlogged) return;
    report.draft = draftOf(name, payload, 'transcript');
    // A fork copies its parent's lines, and a file that has moved may be read again.
    report.receipt = { sentAt: this.#at, id: digest([identity, report.draft.summary]) };
  }

  #openCall(id: string, payload: JsonObject): void {
    if (this.#openCalls.size >= OPEN_CALLS_KEPT) this.#openCalls.clear();
    this.#openCalls.set(id, payload);
  }

  /** A result names only its call's id. The call may have been read long ago, and is then in the log. */
  #closeCall(id: string): JsonObject {
    const { tool_name, tool_input } = objectOf(
      this.#openCalls.get(id) ?? this.#core.store.log.callStart(this.#file.sessionId, id),
    );
    this.#openCalls.delete(id);
    return { tool_name, tool_input };
  }

  #keepReply({ id, model, tokens }: NonNullable<Meaning['reply']>, subagentId: string | undefined): void {
    const most = { ...tokens };
    const known = this.#replies.get(id);
    for (const field of ['input', 'output', 'cacheRead', 'cacheWrite'] as const)
      most[field] = Math.max(most[field], known?.[field] ?? 0);
    const cost = this.#price(model, this.#at, most);
    this.#replies.set(id, { id, model, subagentId: subagentId ?? null, at: this.#at, cost, ...most });
    this.closingCost = undefined;
  }

  #reportReplies(): void {
    const replies = [...this.#replies.values()];
    this.#replies.clear();
    const at = replies.at(-1)?.at;
    if (at === undefined) return;
    const promptOf = ({ input, cacheRead, cacheWrite }: Reply): number => input + cacheRead + cacheWrite;
    const main = replies.findLast((reply) => reply.subagentId === null && promptOf(reply) > 0);
    const facts: Fact[] = main ? [{ kind: 'context-used', tokens: promptOf(main) }] : [];
    this.#report({ at: main?.at ?? at, facts, attributes: { model: main?.model } }).replies = replies;
  }

  #report(seen: Partial<Observation> & Pick<Observation, 'facts'>): Report {
    const { at = this.#at, facts, subagentId, turnId, passive } = seen;
    const attributes = Object.assign({}, seen.attributes, this.#attributes);
    const observation: Observation = { at, source: 'transcript', facts, attributes, subagentId, turnId, passive };
    const report = {
      machineId: this.#core.machines.localId,
      sessionId: this.#file.sessionId,
      delivery: this.#deliveryAt(at),
      trusted: true,
      observation,
    };
    this.#reports.push(report);
    return report;
  }

  #deliveryAt(at: number): Delivery {
    const now = this.#core.clock.now();
    if (this.#isLive) return deliveryAt(at, now);
    return this.#importing || now - at > RECENT_MS ? 'import' : deliveryAt(at, now);
  }
}

const forCard = (fact: Fact): Fact =>
  fact.kind === 'replied' ? { ...fact, message: replyPreview(maskCredentials(fact.message)) } : fact;
