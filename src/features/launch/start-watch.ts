// Follows a CLI that has been started, by its pane and by what its session reports.

import type { Services } from '../../adapters/adapters.ts';
import { FILE_TIME_LAG_MS } from '../../lib/clock.ts';
import { HttpError } from '../../lib/errors.ts';
import { oneLine } from '../../lib/text.ts';
import { Tmux } from '../../lib/tmux.ts';
import { pause } from '../../lib/wait.ts';
import { isStarting } from '../../state/board.ts';
import { isSameProcess } from '../../state/lifecycle.ts';
import type { Start } from '../../state/notes.ts';
import { isLive, type SessionName } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';

type Deps = Pick<Services, 'env' | 'clock' | 'adapters'>;

interface Starts {
  isStopped: boolean;
  latest(name: SessionName): SessionState | undefined;
  note(name: SessionName, change: Partial<Start>): Promise<void>;
}

const LOOK_EVERY_MS = 250;
const SLOW_MS = 30_000;
const SLOW_LOOK_EVERY_MS = 2000;

/** Resolves once the session has begun, and throws why if it has failed. */
export async function untilBegun({ clock, env, adapters }: Deps, starts: Starts, name: SessionName): Promise<void> {
  while (!starts.isStopped) {
    const where = starts.latest(name)?.notes.start?.pane;
    const tmux = where && new Tmux(where.socket, env);
    // Null if tmux does not answer, which says nothing of the pane.
    const pane = where && (await tmux?.find(where).catch(() => null));
    const screen = (pane && (await tmux?.output(pane).catch(() => ''))) ?? '';
    const session = starts.isStopped ? undefined : starts.latest(name);
    const start = session?.notes.start;
    if (!session || !start || !isStarting(session)) return;
    const { label, launch } = adapters.of(session);
    if (hasBegun(session, start)) {
      if (pane) await (pane.dead ? tmux?.close(pane) : tmux?.closeOnExit(pane))?.catch(() => undefined);
      return starts.note(session, {
        status: 'started',
        detail: start.caveat ?? null,
        prompt: undefined,
        task: undefined,
        repository: undefined,
        pane: undefined,
      });
    }
    const isSlow = clock.now() - start.at > SLOW_MS;
    if (pane?.dead) await tmux?.close(pane);
    if (pane?.dead && launch?.questionOn(screen))
      throw new HttpError(409, `${label} exited at the question in its terminal.`);
    if (pane?.dead)
      throw new HttpError(
        409,
        `${label} exited${isSlow ? '' : ' at once'}: ${lastWords(screen) || 'it printed nothing.'}`,
      );
    if (where && pane === undefined) throw new HttpError(409, 'Its terminal was closed before it had started.');
    if (isSlow && !where && !runsAnew(session, start)) throw new HttpError(409, `${label} was not seen to start.`);
    const asked =
      launch?.questionOn(screen) ?? (isSlow ? `${label} has not begun yet, and may be asking something.` : undefined);
    const detail = asked ? `${asked} It is waiting in its terminal.` : null;
    if (detail !== start.detail) await starts.note(session, { status: detail ? 'asking' : 'starting', detail });
    await pause(clock, isSlow ? SLOW_LOOK_EVERY_MS : LOOK_EVERY_MS);
  }
}

function runsAnew(session: SessionState, { at, formerProcess }: Start): boolean {
  const { process, hosted } = session.attributes;
  const isNew = process ? !isSameProcess(process, formerProcess) : hosted === true;
  return isLive(session) && (isNew || session.lastHookAt >= at - FILE_TIME_LAG_MS);
}

/** With a prompt it has begun once that has arrived. A slash command may fire no hook. */
const hasBegun = (session: SessionState, start: Start): boolean =>
  start.prompt && !start.prompt.startsWith('/')
    ? session.promptedAt.user >= start.at - FILE_TIME_LAG_MS
    : runsAnew(session, start);

export const lastWords = (output: string): string =>
  oneLine(
    output
      .replace(/^Pane is dead.*$/m, '')
      .trim()
      .slice(-500),
    500,
  );
