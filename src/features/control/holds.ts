import { randomUUID } from 'node:crypto';
import type { Hooks } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import { HttpError } from '../../lib/errors.ts';
import { processes } from '../../lib/processes.ts';
import type { Answer } from '../../state/action.ts';
import { requestIn } from '../../state/event.ts';
import { sessionKey } from '../../state/session.ts';
import type { Request, SessionState } from '../../state/working-state.ts';
import type { OwnChange } from '../../tracker/change.ts';
import type { Away } from './away.ts';
import { Hold, type Poll } from './hold.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'tracker' | 'machines' | 'runInBackground' | 'adapters'>;

type HoldRules = NonNullable<Hooks['hold']>;

interface Held {
  /** Only the script knows it. A request's id can be read by anyone on this machine. */
  id: string;
  hold: Hold;
  session: SessionState;
  requestId: string;
  hidesDialog: boolean;
  rules: HoldRules;
}

// Each is a connection and two processes. Requests beyond these are answered in the terminal.
const MOST_HOLDS = 128;

/** The permission requests whose hooks wait on us. Only `answer` ever makes one print anything. */
export class Holds {
  readonly #deps: Deps;
  readonly #away: Away;
  readonly #byId = new Map<string, Held>();

  constructor(deps: Deps, away: Away) {
    this.#deps = deps;
    this.#away = away;
  }

  open({ event, trusted, session: reported }: OwnChange, scriptPid?: number): string | undefined {
    const { config, clock, tracker, adapters } = this.#deps;
    const rules = adapters.of(event).hooks?.hold;
    if (event.reply !== 'answer' || !rules || !trusted || !reported || !config.hooks.hold_requests) return undefined;
    const session = tracker.state(reported);
    const request = session?.requests.find(({ id }) => id === requestIn(event)?.id);
    if (!session || !request || this.#byId.size >= MOST_HOLDS || this.#find(request.id)) return undefined;
    if (!this.#mayHold(rules, session, request)) return undefined;

    const held: Held = {
      id: randomUUID(),
      hold: new Hold(clock, () => this.#letGo(held), probeOf(scriptPid)),
      session,
      requestId: request.id,
      hidesDialog: rules.hidesDialog(session, request, this.#isLocal(session)),
      rules,
    };
    this.#byId.set(held.id, held);
    this.#publish(held, true);
    return held.id;
  }

  poll(id: string, poll: Poll): void {
    const held = this.#byId.get(id);
    if (held?.session.machineId === poll.machineId) held.hold.take(poll);
    else void poll.reply('released');
  }

  /** Resolves once the script has the answer. */
  async answer(request: Request, answer: Answer): Promise<void> {
    const held = this.#find(request.id);
    if (!held) throw new HttpError(409, 'This request is not held for Headspace. Answer it in the terminal.');
    if (!(await held.hold.answer(held.rules.output(request, answer))))
      throw new HttpError(409, 'This answer was not used: another came first, or the hook has stopped waiting.');
    this.#byId.delete(held.id);
  }

  /** Releases the session's holds whose requests have closed or may no longer be held. */
  review(session: SessionState): void {
    for (const held of this.#byId.values()) {
      if (sessionKey(held.session) !== sessionKey(session)) continue;
      // Changes are published after their whole batch, so this one may not be the latest.
      const now = this.#deps.tracker.state(session);
      const request = now?.requests.find(({ id }) => id === held.requestId);
      if (!now || !request || !this.#mayHold(held.rules, now, request)) held.hold.release();
    }
  }

  reviewAll(): void {
    for (const { session } of this.#byId.values()) this.review(session);
  }

  releaseAll(): void {
    for (const { hold } of this.#byId.values()) hold.release();
  }

  /** No hold outlives a server, so whatever the last one left marked as held is not. */
  forgetFormer(): Promise<unknown> {
    const { tracker } = this.#deps;
    return Promise.all(
      tracker
        .states()
        .flatMap((session) =>
          session.requests
            .filter(({ held }) => held)
            .map(({ id }) =>
              tracker.applyFacts(session, { kind: 'request-held', id, held: false, hidesDialog: false }),
            ),
        ),
    );
  }

  #mayHold(rules: HoldRules, session: SessionState, request: Request): boolean {
    return !request.doubtful && (this.#away.on || !rules.hidesDialog(session, request, this.#isLocal(session)));
  }

  #isLocal({ machineId }: SessionState): boolean {
    return machineId === this.#deps.machines.localId;
  }

  #find(requestId: string): Held | undefined {
    return [...this.#byId.values()].find((held) => held.requestId === requestId);
  }

  #letGo(held: Held): void {
    this.#byId.delete(held.id);
    this.#publish(held, false);
  }

  #publish({ session, requestId: id, hidesDialog }: Held, held: boolean): void {
    this.#deps.runInBackground(this.#deps.tracker.applyFacts(session, { kind: 'request-held', id, held, hidesDialog }));
  }
}

/** The pid of a script in a sandbox or a container may mean nothing here. */
const probeOf = (pid: number | undefined): (() => boolean) | undefined =>
  pid && processes.isRunning(pid) ? () => processes.isRunning(pid) : undefined;
