import type { Core } from '../core.ts';
import { type Session, sessionKey } from '../state/session.ts';
import type { Change } from '../tracker/report.ts';
import type { Keyboard } from './keyboard.ts';
import type { PaneLocks } from './pane-locks.ts';
import { PromptQueue } from './prompt-queue.ts';

/** The prompt queues of the sessions that have one. */
export class Prompts {
  readonly #core: Core;
  readonly #create: (session: Session) => PromptQueue;
  readonly #queues = new Map<string, PromptQueue>();

  constructor(core: Core, keyboard: Keyboard, locks: PaneLocks) {
    this.#core = core;
    this.#create = (session) => new PromptQueue(core, keyboard, locks, session);
  }

  of(session: Session): PromptQueue {
    const queue = this.#queues.get(sessionKey(session)) ?? this.#create(session);
    // All that a settled queue knows is in its session's notes.
    for (const [key, other] of this.#queues) if (other.isSettled) this.#queues.delete(key);
    this.#queues.set(sessionKey(session), queue);
    return queue;
  }

  follow({ session, report }: Change): void {
    if (session) this.#queues.get(sessionKey(session))?.follow(session, report);
  }

  abandonFormer(): void {
    const { tracker, machines } = this.#core;
    for (const session of tracker.cards()) {
      if (session.machineId === machines.localId && session.notes.prompts?.length) this.of(session).abandon();
    }
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#queues.values()].map((queue) => queue.stop()));
  }
}
