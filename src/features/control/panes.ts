import { isDeepStrictEqual } from 'node:util';
import type { SteerTarget } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import { type Cancel, every } from '../../lib/clock.ts';
import { HttpError } from '../../lib/errors.ts';
import { type ProcessTable, processes } from '../../lib/processes.ts';
import { type Pane, type Place, Tmux } from '../../lib/tmux.ts';
import { NO_PANE, refusing } from '../../state/action.ts';
import type { Notes } from '../../state/notes.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { OwnChange } from '../../tracker/change.ts';
import { whyNoItermJump } from './focus.ts';

type Deps = Pick<Services, 'env' | 'clock' | 'tracker' | 'machines' | 'runInBackground'>;

/** What one look at tmux and the processes found, shared by all the sessions of a survey. */
interface Look {
  panes: Map<string, Promise<Pane[]>>;
  processes?: Promise<ProcessTable>;
}

// Windows are renumbered, and clients come and go, with no word to us.
const SURVEY_EVERY_MS = 20_000;

/** Finds each session's tmux pane, and notes on the session where it is or why it cannot be used. */
export class Panes {
  readonly #deps: Deps;
  readonly #due = new Set<string>();
  #surveying: Promise<void> | undefined;
  #cancels: Cancel[] = [];

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  start(): void {
    const surveyAll = (): void => this.#schedule(this.#liveSessions());
    this.#cancels = [
      this.#deps.tracker.subscribeToStates((change) => this.#follow(change)),
      every(this.#deps.clock, SURVEY_EVERY_MS, surveyAll),
    ];
    surveyAll();
  }

  async stop(): Promise<void> {
    for (const cancel of this.#cancels) cancel();
    this.#due.clear();
    await this.#surveying;
  }

  targetOf(session: SessionState): SteerTarget {
    const { tracker, clock } = this.#deps;
    const latest = (): SessionState => tracker.state(session) ?? session;
    return { session: latest, pane: () => this.locate(latest()), clock };
  }

  /** The pane that the session's process owns at this moment, or an HttpError that says why there is none. */
  async locate(session: SessionState, look: Look = { panes: new Map() }): Promise<Place> {
    const { process, terminal } = session.attributes;
    if (!process || !terminal?.tmuxPane || !this.#isLiveHere(session)) throw new HttpError(409, NO_PANE);
    const socket = terminal.tmuxSocket ?? (await socketOf(process.pid, terminal.tmuxPane));
    if (!socket) throw new HttpError(409, "This session's tmux server is not known until it sends a hook.");
    const tmux = new Tmux(socket, this.#deps.env);
    if (!look.panes.has(socket)) look.panes.set(socket, tmux.panes());
    const pane = (await look.panes.get(socket))?.find(({ id }) => id === terminal.tmuxPane);
    if (!pane || pane.dead) throw new HttpError(409, "This session's tmux pane has closed.");
    look.processes ??= processes.read();
    this.#checkOwner(process.pid, pane, await look.processes);
    return { tmux, pane };
  }

  /** TMUX_PANE is inherited: by a headless run that an agent starts, or by an agent in an editor's terminal. */
  #checkOwner(pid: number, pane: Pane, table: ProcessTable): void {
    const job = table.get(pid);
    if (!job?.running || job.group !== table.get(pane.pid)?.foreground)
      throw new HttpError(409, 'This session is not the program in the foreground of its tmux pane.');
    const sessionPids = new Set(this.#liveSessions().map(({ attributes }) => attributes.process?.pid));
    for (let above = job.parent; table.get(above)?.group === job.group; above = table.get(above)?.parent ?? 0) {
      if (sessionPids.has(above))
        throw new HttpError(409, 'This session runs inside another, which owns the tmux pane.');
    }
  }

  #follow({ session, previous }: OwnChange): void {
    if (!session || !this.#isLiveHere(session)) return;
    const placeOf = (of: SessionState | null): unknown[] => [
      of?.status.state,
      of?.attributes.process,
      of?.attributes.terminal,
    ];
    if (!isDeepStrictEqual(placeOf(session), placeOf(previous))) this.#schedule([session]);
  }

  #schedule(sessions: SessionState[]): void {
    for (const { id, attributes, notes } of sessions) {
      if (attributes.terminal?.tmuxPane || attributes.terminal?.terminalId || notes.unavailable) this.#due.add(id);
    }
    if (this.#surveying || this.#due.size === 0) return;
    const due = this.#liveSessions().filter(({ id }) => this.#due.has(id));
    this.#due.clear();
    const look = { panes: new Map() };
    const surveys = due.map((session) => this.#survey(session, look));
    for (const survey of surveys) this.#deps.runInBackground(survey);
    this.#surveying = Promise.allSettled(surveys).then(() => {
      this.#surveying = undefined;
      this.#schedule([]);
    });
  }

  async #survey(session: SessionState, look: Look): Promise<void> {
    const notes = await this.#notesOn(session, look);
    const { tmux, unavailable } = session.notes;
    if (!isDeepStrictEqual(notes, { tmux, unavailable }))
      await this.#deps.tracker.applyFacts(session, { kind: 'noted', notes });
  }

  async #notesOn(session: SessionState, look: Look): Promise<Notes> {
    try {
      return { tmux: (await this.locate(session, look)).pane.target, unavailable: {} };
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      const { focus, ...inPane } = refusing(error.message);
      const why = session.attributes.terminal?.tmuxPane ? focus : whyNoItermJump(session, this.#deps.env);
      return { tmux: null, unavailable: why ? { ...inPane, focus: why } : inPane };
    }
  }

  #liveSessions(): SessionState[] {
    return this.#deps.tracker.states().filter((session) => this.#isLiveHere(session));
  }

  #isLiveHere({ machineId, status }: SessionState): boolean {
    return machineId === this.#deps.machines.localId && status.state !== 'ended';
  }
}

/** The registry names a pane but not its server, which the process's own environment does. */
async function socketOf(pid: number, paneId: string): Promise<string | undefined> {
  const { env } = await processes.originOf(pid);
  return env.TMUX_PANE === paneId ? env.TMUX?.replace(/,\d+,-?\d+$/, '') : undefined;
}
