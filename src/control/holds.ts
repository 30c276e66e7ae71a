import { randomUUID } from 'node:crypto';
import type { Core } from '../core.ts';
import { Refusal } from '../errors.ts';
import type { Answer } from '../state/action.ts';
import { type Request, type Session, sessionKey } from '../state/session.ts';
import { openRequests } from '../state/status.ts';
import type { ReceivedHook } from '../tracker/received-hook.ts';
import type { Away } from './away.ts';
import { hookOutputFor } from './decision.ts';
import { Hold, type Poll } from './hold.ts';
import { hooksNeedRecentVersion, mayHideDialog } from './hold-policy.ts';
import { processTable } from './process-table.ts';

interface Held {
  /** Only the script knows it. A request's id can be read by anyone on this machine. */
  id: string;
  hold: Hold;
  session: Session;
  requestId: string;
  hidesDialog: boolean;
  hasRecentHooks: boolean;
}

// Each is a connection and two processes. Requests beyond these are answered in the terminal.
const MOST_HOLDS = 128;

/** The permission requests whose hooks wait on us. Only `answer` ever makes one print anything. */
export class Holds {
  readonly #core: Core;
  readonly #away: Away;
  readonly #byId = new Map<string, Held>();

  constructor(core: Core, away: Away) {
    this.#core = core;
    this.#away = away;
  }

  open(hook: ReceivedHook, scriptPid?: number): string | undefined {
    const { name, trusted, machineId, session: reported, requestId } = hook;
    const { config, clock, tracker, machines, paths } = this.#core;
    if (name !== 'PermissionRequest' || !trusted || !reported || !config.hooks.hold_requests) return undefined;
    const session = tracker.session(machineId, reported.id);
    const request = session?.requests.find(({ id }) => id === requestId);
    if (!session || !request || this.#byId.size >= MOST_HOLDS || this.#find(request.id)) return undefined;
    const hasRecentHooks = machineId === machines.localId && hooksNeedRecentVersion(paths);
    if (!this.#mayHold(session, request, hasRecentHooks)) return undefined;
    const held: Held = {
      id: randomUUID(),
      hold: new Hold(clock, () => this.#letGo(held), probeOf(scriptPid)),
      session,
      requestId: request.id,
      hidesDialog: mayHideDialog(session, request, hasRecentHooks),
      hasRecentHooks,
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
  async answer(session: Session, requestId: string, answer: Answer): Promise<void> {
    const request = openRequests(session).find(({ id }) => id === requestId);
    if (!request) throw new Refusal(409, 'This request is no longer open: it was answered or withdrawn.');
    const held = this.#find(requestId);
    if (!held) throw new Refusal(409, 'This request is not held for Headspace. Answer it in the terminal.');
    if (!(await held.hold.answer(hookOutputFor(request, answer))))
      throw new Refusal(409, 'This answer was not used: another came first, or the hook has stopped waiting.');
    this.#byId.delete(held.id);
    this.#core.unattended(this.#core.tracker.tell(session, { kind: 'request-answered', id: requestId }));
  }

  /** Releases the session's holds whose requests have closed or may no longer be held. */
  review(session: Session): void {
    for (const held of this.#byId.values()) {
      if (sessionKey(held.session) !== sessionKey(session)) continue;
      // Changes are published after their whole batch, so this one may not be the latest.
      const now = this.#core.tracker.session(session.machineId, session.id);
      const request = now?.requests.find(({ id }) => id === held.requestId);
      if (!now || !request || !this.#mayHold(now, request, held.hasRecentHooks)) held.hold.release();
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
    const { tracker, machines } = this.#core;
    const own = tracker.cards().filter(({ machineId }) => machines.get(machineId)?.kind !== 'relay');
    return Promise.all(
      own.flatMap((session) =>
        session.requests
          .filter(({ held }) => held)
          .map(({ id }) => tracker.tell(session, { kind: 'request-held', id, held: false, hidesDialog: false })),
      ),
    );
  }

  #mayHold(session: Session, request: Request, hasRecentHooks: boolean): boolean {
    return !request.doubtful && (this.#away.on || !mayHideDialog(session, request, hasRecentHooks));
  }

  #find(requestId: string): Held | undefined {
    return [...this.#byId.values()].find((held) => held.requestId === requestId);
  }

  #letGo(held: Held): void {
    this.#byId.delete(held.id);
    this.#publish(held, false);
  }

  #publish({ session, requestId: id, hidesDialog }: Held, held: boolean): void {
    this.#core.unattended(this.#core.tracker.tell(session, { kind: 'request-held', id, held, hidesDialog }));
  }
}

/** The pid of a script in a sandbox or a container may mean nothing here. */
const probeOf = (pid: number | undefined): (() => boolean) | undefined =>
  pid && processTable.isRunning(pid) ? () => processTable.isRunning(pid) : undefined;
