// Ending a session, and what is left of it afterwards.

import type { Services } from '../../adapters/adapters.ts';
import { codeOf, HttpError, messageOf } from '../../lib/errors.ts';
import type { JsonObject } from '../../lib/json.ts';
import { isStill, processes } from '../../lib/processes.ts';
import { Tmux } from '../../lib/tmux.ts';
import { waitUntil } from '../../lib/wait.ts';
import { HAS_ENDED, NO_PROCESS } from '../../state/action.ts';
import { isCutOff, isStarting } from '../../state/board.ts';
import { isSameProcess } from '../../state/lifecycle.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { Starter } from './starter.ts';
import { removeWorktree, whyKeep } from './worktrees.ts';

type Deps = Pick<Services, 'env' | 'demo' | 'clock' | 'tracker' | 'machines' | 'adapters'>;

const EXIT_MS = 8000;
// A supervisor notes a stop a moment after the session has gone.
const NOTED_MS = 15_000;
const LOOK_EVERY_MS = 250;

const ONLY_CLOSED = 'Its process is not known, so only its card was closed. That comes back if the session goes on.';

/** Nothing but its transcript has told of it, so nothing will tell of its end. In mid-turn it most likely still runs. */
const isOnlyRead = ({ attributes, status, lastHookAt }: SessionState): boolean =>
  !attributes.process &&
  !attributes.hosted &&
  !attributes.contained &&
  lastHookAt === 0 &&
  status.source === 'transcript' &&
  status.state === 'idle';

const isIn = ({ root, attributes }: SessionState, path: string): boolean =>
  [root, attributes.cwd].some((folder) => `${folder}/`.startsWith(`${path}/`));

export class Ending {
  readonly #deps: Deps;
  readonly #starter: Starter;

  constructor(deps: Deps, starter: Starter) {
    this.#deps = deps;
    this.#starter = starter;
  }

  async end(session: SessionState): Promise<JsonObject> {
    const { tracker, clock, adapters, machines, env, demo } = this.#deps;
    const { process: own, detached } = session.attributes;
    const where = session.notes.start?.pane;
    if (where && isStarting(session) && (!own || !isLive(session))) {
      const tmux = new Tmux(where.socket, env);
      const pane = await tmux.find(where);
      if (pane) await tmux.close(pane);
      const confirmed = await waitUntil(clock, EXIT_MS, () => !isStarting(tracker.state(session) ?? session));
      // It has failed to start by the user's own wish, so it does not need them.
      await tracker.applyFacts(session, { kind: 'noted', notes: { dismissedAt: clock.now() } });
      return { confirmed };
    }
    if (!isLive(session)) throw new HttpError(409, HAS_ENDED);
    if (!demo && isOnlyRead(session)) {
      await tracker.applyFacts(session, { kind: 'ended', reason: null, presumed: true });
      return { confirmed: false, detail: ONLY_CLOSED };
    }
    if (demo || !own || session.machineId !== machines.localId) throw new HttpError(409, NO_PROCESS);
    const isRunning = async (): Promise<boolean> =>
      isStill(own, (await processes.read([own.pid])).get(own.pid), session.lastActiveAt);
    const supervisor = detached ? adapters.of(session).launch?.supervisor : undefined;
    await tracker.applyFacts(session, { kind: 'noted', notes: { askedToEnd: own } });
    try {
      if (supervisor) {
        const around = await this.#starter.surroundings();
        await this.#starter.runToEnd(supervisor.stop(session, around), around);
        // A suspended process acts on a signal only once it is continued.
      } else if (await isRunning()) for (const signal of ['SIGTERM', 'SIGCONT']) signalIfThere(own.pid, signal);
    } catch (error) {
      await tracker.applyFacts(session, { kind: 'noted', notes: { askedToEnd: undefined } });
      throw error;
    }
    return {
      confirmed: await waitUntil(clock, EXIT_MS, async () => !isLive(tracker.state(session)) && !(await isRunning())),
    };
  }

  /** A session that the user has stopped with the CLI's own command was not cut off. */
  async noteIfStopped(session: SessionState): Promise<void> {
    const { tracker, clock, adapters } = this.#deps;
    const supervisor = session.attributes.detached && isCutOff(session) && adapters.of(session).launch?.supervisor;
    if (!supervisor) return;
    // Once it runs again, a stop is that of another process.
    const isTooLate = (): boolean =>
      this.#starter.isStopped || !isSameProcess(tracker.state(session)?.attributes.process, session.attributes.process);
    const isDecided = (): boolean => isTooLate() || supervisor.wasStopped(session);
    if ((await waitUntil(clock, NOTED_MS, isDecided, LOOK_EVERY_MS)) && !isTooLate())
      await tracker.applyFacts(session, { kind: 'noted', notes: { askedToEnd: session.attributes.process } });
  }

  /** Notes whether the session's worktree could go. */
  async reviewWorktree(session: SessionState): Promise<void> {
    const { worktree } = session.notes;
    if (!worktree) return;
    const isRemovable = !this.#isInUse(worktree.path) && !(await whyKeep(worktree, this.#deps.env).catch(String));
    if (isRemovable !== Boolean(worktree.isRemovable) && this.#deps.tracker.state(session)?.notes.worktree)
      await this.#deps.tracker.applyFacts(session, {
        kind: 'noted',
        notes: { worktree: { ...worktree, isRemovable } },
      });
  }

  async removeWorktree(session: SessionState): Promise<void> {
    const { worktree } = session.notes;
    if (!worktree) throw new HttpError(409, 'This session has no worktree that Headspace made.');
    if (this.#isInUse(worktree.path))
      throw new HttpError(409, 'The worktree stays. A session that runs or was cut off is in it.');
    await removeWorktree(worktree, this.#deps.env);
    const folderRemovedAt = isIn(session, worktree.path) ? this.#deps.clock.now() : undefined;
    await this.#deps.tracker.applyFacts(session, { kind: 'noted', notes: { worktree: undefined, folderRemovedAt } });
  }

  #isInUse(path: string): boolean {
    return this.#deps.tracker.states().some((it) => (isLive(it) || isCutOff(it) || isStarting(it)) && isIn(it, path));
  }
}

function signalIfThere(pid: number, signal: string): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) !== 'ESRCH') throw new HttpError(409, `Its process takes no signal: ${messageOf(error)}.`);
  }
}
