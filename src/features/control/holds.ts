import { randomUUID } from 'node:crypto';
import type { Hooks } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import { digest } from '../../lib/digest.ts';
import { HttpError } from '../../lib/errors.ts';
import { processes } from '../../lib/processes.ts';
import type { Answer } from '../../state/action.ts';
import { requestIn } from '../../state/event.ts';
import { sessionKey } from '../../state/session.ts';
import { openRequests } from '../../state/status.ts';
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
  scriptPid: number | undefined;
}

// An id that starts so tells the script that it may wait through a restart, since the terminal shows the dialog meanwhile.
const OUTLASTS_SERVER = 'wait-';

// Each is a connection and two processes. Requests beyond these are answered in the terminal.
const MOST_HOLDS = 128;

/** The permission requests whose hooks wait on us. Only `answer` ever makes one print anything. */
export class Holds {
  readonly #deps: Deps;
  readonly #away: Away;
  readonly #byId = new Map<string, Held>();
  /** The holds of an earlier server, each of which can be taken back once. */
  readonly #former = new Set<string>();
  #isStopping = false;

  constructor(deps: Deps, away: Away) {
    this.#deps = deps;
    this.#away = away;
  }

  open({ event, trusted, session: reported }: OwnChange, scriptPid?: number): string | undefined {
    const { config, tracker, adapters } = this.#deps;
    const rules = adapters.of(event).hooks?.hold;
    if (event.reply !== 'answer' || !rules || !trusted || !reported || !config.hooks.hold_requests) return undefined;
    const session = tracker.state(reported);
    const request = session?.requests.find(({ id }) => id === requestIn(event)?.id);
    if (!session || !request || this.#byId.size >= MOST_HOLDS || this.#find(request.id)) return undefined;
    if (!this.#mayHold(rules, session, request)) return undefined;

    const hidesDialog = rules.hidesDialog(session, request, this.#isLocal(session));
    const id = `${hidesDialog ? '' : OUTLASTS_SERVER}${randomUUID()}`;
    return this.#add({ id, session, requestId: request.id, hidesDialog, rules, scriptPid }).id;
  }

  poll(id: string, poll: Poll): void {
    if (this.#isStopping) return void poll.reply('stopping');
    const held = this.#byId.get(id) ?? this.#takeBack(id, poll.machineId);
    if (held?.session.machineId === poll.machineId) held.hold.take(poll);
    else void poll.reply('released');
  }

  /** Resolves once the script has the answer. */
  async answer(request: Request, answer: Answer): Promise<void> {
    const held = this.#find(request.id);
    if (!held)
      throw new HttpError(
        409,
        'This request is not held for Headspace. If it is still open, answer it in the terminal.',
      );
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

  stop(): void {
    this.#isStopping = true;
    for (const { hold, hidesDialog } of this.#byId.values()) {
      if (hidesDialog) hold.release();
      else hold.suspend();
    }
  }

  /** What the last server left marked as held is not, until its script comes back. */
  forgetFormer(): Promise<unknown> {
    const { tracker } = this.#deps;
    for (const { holder } of tracker.states().flatMap(({ requests }) => requests))
      if (holder) this.#former.add(holder.digest);
    return Promise.all(
      tracker
        .states()
        .flatMap((session) =>
          session.requests
            .filter(({ held }) => held)
            .map(({ id, holder }) =>
              tracker.applyFacts(session, { kind: 'request-held', id, held: false, hidesDialog: false, holder }),
            ),
        ),
    );
  }

  #add(fields: Omit<Held, 'hold'>): Held {
    const held: Held = {
      ...fields,
      hold: new Hold(this.#deps.clock, () => this.#letGo(held), probeOf(fields.scriptPid)),
    };
    this.#byId.set(held.id, held);
    this.#publish(held, true);
    return held;
  }

  /** Holds a script again that has waited for us through a restart, if its request is still open. */
  #takeBack(id: string, machineId: string): Held | undefined {
    const { config, tracker, adapters } = this.#deps;
    const known = digest(id);
    if (!config.hooks.hold_requests || !this.#former.has(known)) return undefined;
    for (const session of tracker.states()) {
      const request = openRequests(session).find(({ holder }) => holder?.digest === known);
      const rules = adapters.of(session).hooks?.hold;
      if (!request || !rules || session.machineId !== machineId || !this.#mayHold(rules, session, request)) continue;
      this.#former.delete(known);
      const hidesDialog = rules.hidesDialog(session, request, this.#isLocal(session));
      return this.#add({ id, session, requestId: request.id, hidesDialog, rules, scriptPid: request.holder?.pid });
    }
    return undefined;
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

  #publish({ id, session, requestId, hidesDialog, scriptPid }: Held, held: boolean): void {
    const holder = held && id.startsWith(OUTLASTS_SERVER) ? { digest: digest(id), pid: scriptPid } : undefined;
    const fact = { kind: 'request-held', id: requestId, held, hidesDialog, holder } as const;
    this.#deps.runInBackground(this.#deps.tracker.applyFacts(session, fact));
  }
}

/** The pid of a script in a sandbox or a container may mean nothing here. */
const probeOf = (pid: number | undefined): (() => boolean) | undefined =>
  pid && processes.isRunning(pid) ? () => processes.isRunning(pid) : undefined;
