// What the user has decided in a session, and which failures still stand.

import { type JsonObject, textOf } from '../../lib/json.ts';
import { clip } from '../../lib/text.ts';
import type { LoggedEvent } from '../../state/event.ts';
import { callLabel, type FactOf, factIn } from '../../state/facts.ts';
import type { ReadWhole } from './history.ts';
import type { Decision, Memory } from './schemas.ts';

const DECISIONS_KEPT = 40;
const FAILURES_KEPT = 10;
const LONGEST_PLAN = 2000;
const LONGEST_ANSWER = 4000;
const LONGEST_ERROR = 300;

export class Decisions {
  readonly #whole: ReadWhole;
  /** A denial is under its call's id, since it can be reported several times. */
  readonly #decisions = new Map<unknown, Decision>();
  /** The calls whose result has been logged. */
  readonly #ended = new Set<string | null>();
  /** The calls whose latest try failed, by their label. */
  readonly #failures = new Map<string, { callId: string | null; outline: LoggedEvent }>();

  constructor(whole: ReadWhole) {
    this.#whole = whole;
  }

  add(event: LoggedEvent): void {
    if (event.kind === 'headspace' && event.type === 'Action') this.#addAction(this.#whole(event).data);
    for (const fact of event.facts) if (fact.kind === 'call-ended') this.#addEnd(fact, event);
    for (const fact of factIn(event, 'decided') ? this.#whole(event).facts : []) {
      if (fact.kind === 'decided')
        this.#decisions.set(fact, { kind: fact.about, about: clip(fact.text ?? '', LONGEST_PLAN), said: fact.said });
    }
  }

  memory(): Pick<Memory, 'decisions' | 'failures'> {
    const decisions = [...this.#decisions.values()].slice(-DECISIONS_KEPT);
    const failures = [...this.#failures].filter(([, { callId }]) => !this.#decisions.has(callId)).slice(-FAILURES_KEPT);
    return {
      decisions: decisions.map(({ kind, about, said }) => ({ kind, about, said: said && clip(said, LONGEST_ANSWER) })),
      failures: failures.map(([call, { outline }]) => {
        return { call, error: clip(textOf(factIn(this.#whole(outline), 'call-ended')?.result) ?? '', LONGEST_ERROR) };
      }),
    };
  }

  #addAction({ decision, tool_use_id, call, message }: JsonObject): void {
    const denial = { kind: 'denial', about: textOf(call) ?? 'a request', said: textOf(message) ?? null } as const;
    if (decision === 'deny') this.#decisions.set(tool_use_id ?? denial, denial);
  }

  #addEnd({ call, outcome, basis, denial }: FactOf<'call-ended'>, outline: LoggedEvent): void {
    // Of a call that ran, a batch has only the tool's own output, whatever that says.
    if (basis === 'omission' && this.#ended.has(call.id)) return;
    const about = callLabel(call.tool, call.subject);
    if (denial && !this.#decisions.has(call.id)) {
      const kind = denial.by === 'user' ? 'denial' : 'auto_denial';
      this.#decisions.set(call.id ?? denial, { kind, about, said: denial.reason });
    }
    if (basis === 'omission') return;
    if (basis === 'report' && outcome !== 'denied' && this.#decisions.get(call.id)?.kind === 'denial')
      this.#decisions.delete(call.id);
    this.#ended.add(call.id);
    this.#failures.delete(about);
    if (outcome === 'failed') this.#failures.set(about, { callId: call.id, outline });
  }
}
