import { isDeepStrictEqual } from 'node:util';
import { type Cancel, every } from '../clock.ts';
import type { Core } from '../core.ts';
import { Refusal } from '../errors.ts';
import { NO_PANE, refusing } from '../state/action.ts';
import type { Notes, Session } from '../state/session.ts';
import type { Change } from '../tracker/report.ts';
import { whyNoItermJump } from './focus.ts';
import { type Jobs, processTable } from './process-table.ts';
import { type Pane, Tmux } from './tmux.ts';

export interface Place {
  tmux: Tmux;
  pane: Pane;
}

/** What one look at tmux and the processes found, shared by all the sessions of a survey. */
interface Look {
  panes: Map<string, Promise<Pane[]>>;
  jobs?: Promise<Jobs>;
}

// Windows are renumbered, and clients come and go, with no word to us.
const SURVEY_EVERY_MS = 20_000;

/** Finds each session's tmux pane, and notes on the session where it is or why it cannot be used. */
export class Panes {
  readonly #core: Core;
  readonly #due = new Set<string>();
  #surveying: Promise<void> | undefined;
  #cancels: Cancel[] = [];

  constructor(core: Core) {
    this.#core = core;
  }

  start(): void {
    const surveyAll = (): void => this.#schedule(this.#liveSessions());
    this.#cancels = [
      this.#core.tracker.subscribe((change) => this.#follow(change)),
      every(this.#core.clock, SURVEY_EVERY_MS, surveyAll),
    ];
    surveyAll();
  }

  async stop(): Promise<void> {
    for (const cancel of this.#cancels) cancel();
    this.#due.clear();
    await this.#surveying;
  }

  /** The pane that the session's process owns at this moment, or a Refusal that says why there is none. */
  async locate(session: Session, look: Look = { panes: new Map() }): Promise<Place> {
    const { process, terminal } = session.attributes;
    if (!process || !terminal?.tmuxPane || !this.#isLiveHere(session)) throw new Refusal(409, NO_PANE);
    const socket = terminal.tmuxSocket ?? (await socketOf(process.pid, terminal.tmuxPane));
    if (!socket) throw new Refusal(409, "This session's tmux server is not known until it sends a hook.");
    const tmux = new Tmux(socket, this.#core.env);
    if (!look.panes.has(socket)) look.panes.set(socket, tmux.panes());
    const pane = (await look.panes.get(socket))?.find(({ id }) => id === terminal.tmuxPane);
    if (!pane || pane.dead) throw new Refusal(409, "This session's tmux pane has closed.");
    look.jobs ??= processTable.jobs();
    this.#checkOwner(process.pid, pane, await look.jobs);
    return { tmux, pane };
  }

  /** TMUX_PANE is inherited: by a `claude -p` that Claude Code runs, or one in an editor's terminal. */
  #checkOwner(pid: number, pane: Pane, jobs: Jobs): void {
    const job = jobs(pid);
    if (!job?.running || job.group !== jobs(pane.pid)?.foreground)
      throw new Refusal(409, 'This session is not the program in the foreground of its tmux pane.');
    const sessionPids = new Set(this.#liveSessions().map(({ attributes }) => attributes.process?.pid));
    for (let above = job.parent; jobs(above)?.group === job.group; above = jobs(above)?.parent ?? 0) {
      if (sessionPids.has(above)) throw new Refusal(409, 'This session runs inside another, which owns the tmux pane.');
    }
  }

  #follow({ session, previous }: Change): void {
    if (!session || !this.#isLiveHere(session)) return;
    const placeOf = (of: Session | null): unknown[] => [
      of?.status.state,
      of?.attributes.process,
      of?.attributes.terminal,
    ];
    if (!isDeepStrictEqual(placeOf(session), placeOf(previous))) this.#schedule([session]);
  }

  #schedule(sessions: Session[]): void {
    for (const { id, attributes, notes } of sessions) {
      if (attributes.terminal?.tmuxPane || attributes.terminal?.terminalId || notes.unavailable) this.#due.add(id);
    }
    if (this.#surveying || this.#due.size === 0) return;
    const due = this.#liveSessions().filter(({ id }) => this.#due.has(id));
    this.#due.clear();
    const look = { panes: new Map() };
    const surveys = due.map((session) => this.#survey(session, look));
    for (const survey of surveys) this.#core.unattended(survey);
    this.#surveying = Promise.allSettled(surveys).then(() => {
      this.#surveying = undefined;
      this.#schedule([]);
    });
  }

  async #survey(session: Session, look: Look): Promise<void> {
    const notes = await this.#notesOn(session, look);
    const { tmux, unavailable } = session.notes;
    if (!isDeepStrictEqual(notes, { tmux, unavailable }))
      await this.#core.tracker.tell(session, { kind: 'noted', notes });
  }

  async #notesOn(session: Session, look: Look): Promise<Notes> {
    try {
      return { tmux: (await this.locate(session, look)).pane.target, unavailable: {} };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { focus, ...inPane } = refusing(error.message);
      const why = session.attributes.terminal?.tmuxPane ? focus : whyNoItermJump(session, this.#core.env);
      return { tmux: null, unavailable: why ? { ...inPane, focus: why } : inPane };
    }
  }

  #liveSessions(): Session[] {
    return this.#core.tracker.cards().filter((session) => this.#isLiveHere(session));
  }

  #isLiveHere({ machineId, status }: Session): boolean {
    return machineId === this.#core.machines.localId && status.state !== 'ended';
  }
}

/** The registry names a pane but not its server, which the process's own environment does. */
async function socketOf(pid: number, paneId: string): Promise<string | undefined> {
  const { env } = await processTable.originOf(pid);
  return env.TMUX_PANE === paneId ? env.TMUX?.replace(/,\d+,-?\d+$/, '') : undefined;
}
