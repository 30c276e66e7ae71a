import type { Services } from '../../adapters/adapters.ts';
import type { SessionEvent } from '../../state/event.ts';
import { sessionKey } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { PaneLocks } from './pane-locks.ts';
import type { Panes } from './panes.ts';
import { PromptQueue } from './prompt-queue.ts';

type Deps = Pick<Services, 'clock' | 'tracker' | 'machines' | 'runInBackground' | 'adapters'>;

/** The prompt queues of the sessions that have one. */
export class Prompts {
  readonly #deps: Deps;
  readonly #create: (session: SessionState) => PromptQueue;
  readonly #queues = new Map<string, PromptQueue>();

  constructor(deps: Deps, panes: Panes, locks: PaneLocks) {
    this.#deps = deps;
    this.#create = (session) => new PromptQueue(deps, panes.targetOf(session), locks);
  }

  of(session: SessionState): PromptQueue {
    const queue = this.#queues.get(sessionKey(session)) ?? this.#create(session);
    // All that a settled queue knows is in its session's notes.
    for (const [key, other] of this.#queues) if (other.isSettled) this.#queues.delete(key);
    this.#queues.set(sessionKey(session), queue);
    return queue;
  }

  follow(session: SessionState, event: SessionEvent): void {
    this.#queues.get(sessionKey(session))?.follow(session, event);
  }

  abandonFormer(): void {
    const { tracker, machines } = this.#deps;
    for (const session of tracker.states()) {
      if (session.machineId === machines.localId && session.notes.prompts?.length) this.of(session).abandon();
    }
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#queues.values()].map((queue) => queue.stop()));
  }
}
