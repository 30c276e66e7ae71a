import type { Launch } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { processes } from '../../lib/processes.ts';
import { isCutOff, isStarting } from '../../state/board.ts';
import { isSameProcess } from '../../state/lifecycle.ts';
import type { LaunchRecord, Notes } from '../../state/notes.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';

type Deps = Pick<Services, 'store' | 'tracker' | 'machines' | 'runInBackground' | 'adapters'>;

const PREDECESSORS = 20;

/** How a session's present process was started: as it was noted, or else as the system tells it now. */
export async function launchRecordOf(session: SessionState, launch: Launch): Promise<LaunchRecord | undefined> {
  const [{ process }, noted] = [session.attributes, session.notes.launch];
  if (!process || isSameProcess(process, noted?.process)) return noted;
  const given = session.notes.start?.record;
  if (given && isStarting(session) && !isSameProcess(process, session.notes.start?.formerProcess))
    return { process, ...given };
  const origin = await processes.originOf(process.pid);
  return origin.args.length > 0 ? { process, ...launch.record(origin) } : undefined;
}

/** Notes how each of this machine's sessions was started as soon as its process is known, before that can move or end. */
export function keepLaunchRecords({ store, tracker, machines, adapters, runInBackground }: Deps): Cancel {
  /** As after /clear, when the process may be gone by the time that we hear of it. */
  function inherited({ id, cardId, attributes: { process }, notes }: SessionState): Notes | undefined {
    if (cardId === null || !process || isSameProcess(process, notes.launch?.process)) return undefined;
    const others = store.sessions
      .ofCard(cardId, PREDECESSORS)
      .flatMap((it) => (it.id !== id && tracker.state(it)) || []);
    const { launch, start, worktree } =
      others.find((it) => isSameProcess(process, it.notes.launch?.process))?.notes ?? {};
    return launch && { launch, ...(start?.status === 'started' && { start }), ...(worktree && { worktree }) };
  }

  async function note(session: SessionState): Promise<void> {
    const { launch } = adapters.of(session);
    if (!launch || session.machineId !== machines.localId || !(isLive(session) || isCutOff(session))) return;
    const notes = inherited(session) ?? { launch: isLive(session) ? await launchRecordOf(session, launch) : undefined };
    if (notes.launch && notes.launch !== session.notes.launch)
      await tracker.applyFacts(session, { kind: 'noted', notes });
  }

  for (const session of tracker.states()) runInBackground(note(session));
  return tracker.subscribeToStates(({ session, previous }) => {
    const { process } = session.attributes;
    if (process && !(isLive(previous) && isSameProcess(process, previous?.attributes.process)))
      runInBackground(note(session));
  });
}
