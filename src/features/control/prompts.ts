import type { Services } from '../../adapters/adapters.ts';
import { HttpError } from '../../lib/errors.ts';
import type { ActionOf, Message } from '../../state/action.ts';
import { isLive, sessionKey } from '../../state/session.ts';
import { isOwn, type SessionState } from '../../state/working-state.ts';
import type { OwnChange } from '../../tracker/change.ts';
import type { Courier } from './courier.ts';
import { PromptQueue } from './prompt-queue.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines' | 'runInBackground' | 'adapters'>;

const COMMAND = /^\/?([\w:.-]{1,100}(?:\s.*)?)$/s;

/** The prompt queues of the sessions that have one. */
export class Prompts {
  readonly #deps: Deps;
  readonly #courierOf: (session: SessionState) => Courier;
  readonly #queues = new Map<string, PromptQueue>();

  constructor(deps: Deps, courierOf: (session: SessionState) => Courier) {
    this.#deps = deps;
    this.#courierOf = courierOf;
  }

  of(session: SessionState): PromptQueue {
    const queue = this.#queues.get(sessionKey(session)) ?? this.#create(session);
    this.#queues.set(sessionKey(session), queue);
    return queue;
  }

  /** Resolves to the id that it has in the queue. */
  add(session: SessionState, action: ActionOf<'prompt' | 'command'>, replacedId?: string): Promise<string> {
    const { prepare } = this.#deps.adapters.need(session, 'steer');
    const message: Message =
      action.kind === 'prompt'
        ? { text: prepare(action.text, false), when: action.when ?? 'next', isCommand: false }
        : { text: prepare(commandLineOf(action.command), true), when: 'next', isCommand: true };
    return this.of(session).add(message, replacedId);
  }

  follow({ session, event, correlation }: OwnChange & { session: SessionState }): void {
    const key = sessionKey(session);
    this.#queues.get(key)?.follow(session, event);
    const hasFailed = !isLive(session) && session.notes.prompts?.some(({ status }) => status === 'failed');
    if (hasFailed || correlation === 'process' || correlation === 'working_directory') this.#passOn(session.cardId);
    // All that an ended session's settled queue knows is in its notes.
    if (!isLive(session)) for (const [other, queue] of this.#queues) if (queue.isOver) this.#queues.delete(other);
  }

  /** It runs once the board has caught up, lest a prompt go to a session that has been cleared meanwhile. */
  start(): void {
    const { tracker, machines } = this.#deps;
    for (const { machineId, cardId } of tracker.states()) {
      if (machineId !== machines.localId) continue;
      for (const session of this.#withPrompts(cardId)) this.of(session).resume();
      this.#passOn(cardId);
    }
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#queues.values()].map((queue) => queue.stop()));
  }

  #create(session: SessionState): PromptQueue {
    return new PromptQueue(this.#deps, this.#deps.tracker.state(session) ?? session, this.#courierOf(session));
  }

  /** Of a card's session and the one before it. */
  #withPrompts(cardId: number | null): SessionState[] {
    const { store, tracker } = this.#deps;
    const stored = cardId === null ? [] : store.sessions.ofCard(cardId, 2);
    return stored.flatMap((it) => tracker.state(it) ?? []).filter(({ notes }) => notes.prompts?.length);
  }

  /** What failed as a session ended, as at /clear, stays on its card. */
  #passOn(cardId: number | null): void {
    const holder = this.#deps.tracker.card(cardId ?? 0);
    if (!holder || !isOwn(holder) || !this.#deps.adapters.of(holder).steer) return;
    for (const former of this.#withPrompts(cardId))
      if (former.id !== holder.id) this.#deps.runInBackground(this.of(former).passOnTo(this.of(holder)));
  }
}

function commandLineOf(given: string): string {
  const [, line] = COMMAND.exec(given.trim()) ?? [];
  if (!line)
    throw new HttpError(400, 'command: expected the name of a slash command, such as compact, and then its arguments');
  return `/${line}`;
}
