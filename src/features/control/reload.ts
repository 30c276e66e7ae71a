// Restarting a CLI in its pane, on the same conversation.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Services } from '../../adapters/adapters.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { processes } from '../../lib/processes.ts';
import { oneLine } from '../../lib/text.ts';
import type { Place } from '../../lib/tmux.ts';
import { pause, waitUntil } from '../../lib/wait.ts';
import { HAS_ENDED } from '../../state/action.ts';
import { isSameProcess } from '../../state/lifecycle.ts';
import type { SessionState } from '../../state/working-state.ts';
import { failedReloadLine } from './action-log.ts';
import { launchRecordOf } from './launch-records.ts';
import type { PaneLocks } from './pane-locks.ts';
import { isAtPrompt, restartInShell, type ShellJob, shellJobOf } from './shell-job.ts';

type Deps = Pick<Services, 'paths' | 'clock' | 'tracker' | 'runInBackground' | 'adapters'>;

export type FindTranscript = (session: SessionState) => string | undefined;

const REPLY_MS = 3000;
const RETURN_MS = 15_000;
const LOOK_EVERY_MS = 200;

export class Reloader {
  readonly #deps: Deps;
  readonly #locks: PaneLocks;
  readonly #findTranscript: FindTranscript;
  #stopped = false;

  constructor(deps: Deps, locks: PaneLocks, findTranscript: FindTranscript) {
    this.#findTranscript = findTranscript;
    this.#deps = deps;
    this.#locks = locks;
  }

  /** Resolves to whether the session was seen to come back. A slow start is watched beyond the reply. */
  async reload(session: SessionState, place: Place): Promise<boolean> {
    const { clock, tracker, runInBackground } = this.#deps;
    const reloading = this.#locks.exclusively(session, 'reloading', () => this.#restart(session, place));
    const isBack = await Promise.race([reloading, pause(clock, REPLY_MS)]);
    if (isBack === undefined)
      runInBackground(reloading.catch((error) => tracker.record(failedReloadLine(messageOf(error)), session)));
    return isBack ?? false;
  }

  stop(): void {
    this.#stopped = true;
  }

  /** Whatever can be checked is, before anything is ended. */
  async #restart(session: SessionState, place: Place): Promise<boolean> {
    const { adapters, clock, paths, tracker } = this.#deps;
    const [launch, pid] = [adapters.need(session, 'launch'), session.attributes.process?.pid ?? 0];
    const [record, { env }, screen] = await Promise.all([
      launchRecordOf(session, launch),
      processes.originOf(pid),
      launch.capture?.(clock, place) ?? '',
    ]);
    if (!record || !launch.restart) throw new HttpError(409, HAS_ENDED);
    const { command, directory } = launch.restart(session, record, {
      transcript: this.#findTranscript(session),
      env,
      screen,
    });
    if (!directory || !existsSync(directory))
      throw new HttpError(409, `This session's directory is gone${directory ? `: ${directory}` : ''}.`);
    const job = await shellJobOf(pid, place.pane);
    const respawn = { command, directory, env: { ...env, ...record.env } };
    // Its end on the way cuts nothing off, unless it then fails to come back.
    await tracker.applyFacts(session, { kind: 'noted', notes: { askedToEnd: session.attributes.process } });
    try {
      if (job) await restartInShell(job, clock, place, respawn, join(paths.home, `reload-${pid}.sh`));
      else await place.tmux.respawn(place.pane, respawn);
      return await this.#comesBack(session, place, job);
    } catch (error) {
      await tracker.applyFacts(session, { kind: 'noted', notes: { askedToEnd: undefined } });
      throw error;
    }
  }

  async #comesBack(session: SessionState, { tmux, pane }: Place, job: ShellJob | undefined): Promise<boolean> {
    const { tracker, clock, adapters } = this.#deps;
    const hasExited = async (): Promise<boolean> =>
      job ? isAtPrompt(job) : (await tmux.panes()).some(({ id, dead }) => id === pane.id && dead);
    const isOver = async (): Promise<boolean> => {
      if (this.#stopped) return true;
      const { status, attributes } = tracker.state(session) ?? session;
      if (status.state !== 'ended' && !isSameProcess(attributes.process, session.attributes.process)) return true;
      if (!(await hasExited())) return false;
      // tmux's own notice of the exit scrolls the first line away.
      const said = oneLine(job ? (await tmux.text(pane)).slice(-300) : await tmux.text(pane, 1), 300);
      throw new HttpError(409, `${adapters.of(session).label} did not start again. The pane says: ${said}`);
    };
    return (await waitUntil(clock, RETURN_MS, isOver, LOOK_EVERY_MS)) && !this.#stopped;
  }
}
