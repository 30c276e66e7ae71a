import type { Launch } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { processes } from '../../lib/processes.ts';
import { isSameProcess } from '../../state/lifecycle.ts';
import type { LaunchRecord } from '../../state/notes.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';

type Deps = Pick<Services, 'tracker' | 'machines' | 'runInBackground' | 'adapters'>;

/** How a session's present process was started: as it was noted, or else as the system tells it now. */
export async function launchRecordOf(session: SessionState, launch: Launch): Promise<LaunchRecord | undefined> {
  const [{ process }, noted] = [session.attributes, session.notes.launch];
  if (!process || isSameProcess(process, noted?.process)) return noted;
  const origin = await processes.originOf(process.pid);
  return origin.args.length > 0 ? { process, ...launch.record(origin) } : undefined;
}

/** Notes how each of this machine's sessions was started as soon as its process is known, before that can move or end. */
export function keepLaunchRecords({ tracker, machines, adapters, runInBackground }: Deps): Cancel {
  async function note(session: SessionState): Promise<void> {
    const { launch } = adapters.of(session);
    const record =
      launch && session.machineId === machines.localId && isLive(session) && (await launchRecordOf(session, launch));
    if (record && record !== session.notes.launch)
      await tracker.applyFacts(session, { kind: 'noted', notes: { launch: record } });
  }

  for (const session of tracker.states()) runInBackground(note(session));
  return tracker.subscribeToStates(({ session, previous }) => {
    const { process } = session.attributes;
    if (process && !(isLive(previous) && isSameProcess(process, previous?.attributes.process)))
      runInBackground(note(session));
  });
}
