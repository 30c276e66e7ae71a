// Restarting Claude Code in its pane, on the same conversation.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Core } from '../core.ts';
import { messageOf, Refusal } from '../errors.ts';
import type { Paths } from '../paths.ts';
import { resumeDirectory } from '../state/directory.ts';
import { isSameProcess } from '../state/life.ts';
import type { Session } from '../state/session.ts';
import { oneLine } from '../text.ts';
import { failedReloadDraft } from './action-log.ts';
import { findOnPath, isExecutable } from './executable.ts';
import type { PaneLocks } from './pane-locks.ts';
import type { Place } from './panes.ts';
import { type Origin, processTable } from './process-table.ts';
import type { Launch } from './tmux.ts';
import { comesTrue, pause } from './wait.ts';

const REPLY_MS = 3000;
const RETURN_MS = 15_000;
const LOOK_EVERY_MS = 200;

export class Reloader {
  readonly #core: Core;
  readonly #locks: PaneLocks;
  #stopped = false;

  constructor(core: Core, locks: PaneLocks) {
    this.#core = core;
    this.#locks = locks;
  }

  /** Resolves to whether the session was seen to come back. A slow start is watched beyond the reply. */
  async reload(session: Session, place: Place): Promise<boolean> {
    const { clock, tracker, unattended } = this.#core;
    const reloading = this.#locks.exclusively(session, 'reloading', () => this.#restart(session, place));
    const isBack = await Promise.race([reloading, pause(clock, REPLY_MS)]);
    if (isBack === undefined)
      unattended(reloading.catch((error) => tracker.record(failedReloadDraft(messageOf(error)), session)));
    return isBack ?? false;
  }

  stop(): void {
    this.#stopped = true;
  }

  /** Whatever can be checked is, before anything is ended. */
  async #restart(session: Session, place: Place): Promise<boolean> {
    const origin = await processTable.originOf(session.attributes.process?.pid ?? 0);
    const transcriptPath = transcriptOf(session, this.#core.paths);
    // Claude Code has told us where it keeps this session, by a hook or the registry, and nothing is there.
    const isUnwritten =
      !transcriptPath && (session.attributes.transcriptPath ?? session.attributes.version) !== undefined;
    if (isUnwritten && session.firstPrompt)
      throw new Refusal(409, "This session's transcript is missing, so it could not be resumed.");
    const program = programOf(origin);
    const directory = directoryOf({ ...session, attributes: { ...session.attributes, transcriptPath } }, origin);
    // Before its first prompt a session has nothing to resume, and so it begins again under its id.
    const command = [program, isUnwritten ? '--session-id' : '--resume', session.id];
    return this.#respawn(session, place, { command, directory, env: origin.env });
  }

  async #respawn(session: Session, { tmux, pane }: Place, launch: Launch): Promise<boolean> {
    const { tracker, clock } = this.#core;
    await tmux.respawn(pane, launch);
    const isOver = async (): Promise<boolean> => {
      if (this.#stopped) return true;
      const { status, attributes } = tracker.session(session.machineId, session.id) ?? session;
      if (status.state !== 'ended' && !isSameProcess(attributes.process, session.attributes.process)) return true;
      if (!(await tmux.panes()).some(({ id, dead }) => id === pane.id && dead)) return false;
      // tmux's own notice of the exit scrolls the first line away.
      throw new Refusal(
        409,
        `Claude Code did not start again. The pane says: ${oneLine(await tmux.text(pane, 1), 300)}`,
      );
    };
    return (await comesTrue(clock, RETURN_MS, isOver, LOOK_EVERY_MS)) && !this.#stopped;
  }
}

/** Entering a worktree moves the file, and hooks may go on naming its old place. */
function transcriptOf({ id, attributes: { transcriptPath } }: Session, { projects }: Paths): string | undefined {
  if (transcriptPath && existsSync(transcriptPath)) return transcriptPath;
  const folders = existsSync(projects) ? readdirSync(projects) : [];
  return folders.map((folder) => join(projects, folder, `${id}.jsonl`)).find(existsSync);
}

/** The PATH comes first, so that a reload picks up an update. A shell alias, as for a local install, is not on it. */
function programOf({ program, env }: Origin): string {
  const others = [program, join(env.HOME ?? '', '.claude/local/claude')];
  const found =
    findOnPath('claude', env.PATH) ?? others.find((file) => basename(file).startsWith('claude') && isExecutable(file));
  if (!found) throw new Refusal(409, "claude is not on this session's PATH, so it could not be started again.");
  return found;
}

function directoryOf(session: Session, { env }: Origin): string {
  const directory = resumeDirectory(session, env.PWD);
  if (!directory || !existsSync(directory))
    throw new Refusal(409, `This session's directory is gone${directory ? `: ${directory}` : ''}.`);
  return directory;
}
