// Restarting Claude Code in its pane, on the same conversation.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Core } from '../core.ts';
import { Refusal } from '../errors.ts';
import { resumeDirectory } from '../state/directory.ts';
import { isSameProcess } from '../state/life.ts';
import type { Session } from '../state/session.ts';
import { oneLine } from '../text.ts';
import { findOnPath, isExecutable } from './executable.ts';
import type { Place } from './panes.ts';
import { type Origin, processTable } from './process-table.ts';
import type { Launch } from './tmux.ts';
import { comesTrue } from './wait.ts';

const RETURN_MS = 15_000;
const LOOK_EVERY_MS = 200;

/** Resolves to whether the session was seen to come back. Whatever can be checked is, before anything is ended. */
export async function reload({ tracker, clock }: Core, session: Session, { tmux, pane }: Place): Promise<boolean> {
  const former = session.attributes.process;
  await tmux.respawn(pane, launchFor(session, await processTable.originOf(former?.pid ?? 0)));
  const isBack = async (): Promise<boolean> => {
    const { status, attributes } = tracker.session(session.machineId, session.id) ?? session;
    if (status.state !== 'ended' && !isSameProcess(attributes.process, former)) return true;
    if (!(await tmux.panes()).some(({ id, dead }) => id === pane.id && dead)) return false;
    // tmux's own notice of the exit scrolls the first line away.
    const lastWords = oneLine(await tmux.text(pane, 1), 300);
    throw new Refusal(409, `Claude Code did not start again. The pane says: ${lastWords}`);
  };
  return comesTrue(clock, RETURN_MS, isBack, LOOK_EVERY_MS);
}

function launchFor(session: Session, origin: Origin): Launch {
  const { transcriptPath } = session.attributes;
  if (transcriptPath && !existsSync(transcriptPath))
    throw new Refusal(409, "This session's transcript is missing, so it could not be resumed.");
  return {
    command: [programOf(origin), '--resume', session.id],
    directory: directoryOf(session, origin),
    env: origin.env,
  };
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
