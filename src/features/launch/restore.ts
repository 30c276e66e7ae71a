import type { Services } from '../../adapters/adapters.ts';
import { messageOf } from '../../lib/errors.ts';
import { waitUntil } from '../../lib/wait.ts';
import type { ActionOrigin, Perform } from '../../state/action.ts';
import { isCutOff } from '../../state/board.ts';
import type { Session } from '../../state/session.ts';
import type { SessionView } from '../../state/view-schema.ts';

type Deps = Pick<Services, 'clock' | 'tracker' | 'present'>;

interface Named {
  agent_id: number | null;
  session_id: string;
}

export interface Restored {
  resumed: Named[];
  failed: (Named & { message: string })[];
}

// Each start takes a core for a few seconds.
const AT_ONCE = 3;
const START_MS = 40_000;
const LOOK_EVERY_MS = 100;

/** Gives the function that resumes every cut-off session, a relay's too. Calls that overlap share one run. */
export function createRestore(
  { clock, tracker, present }: Deps,
  perform: Perform,
): (origin: ActionOrigin) => Promise<Restored> {
  let running: Promise<Restored> | undefined;
  const latest = (session: Session): Session => tracker.session(session.machineId, session.id) ?? session;
  const launchOf = (session: Session): SessionView['launch'] => present.view(latest(session)).launch;
  const isDue = (session: Session): boolean =>
    isCutOff(latest(session)) && launchOf(session)?.status !== 'starting' && launchOf(session)?.status !== 'asking';

  async function resume(session: Session, origin: ActionOrigin): Promise<void> {
    const former = launchOf(session)?.at;
    await perform(latest(session), { kind: 'resume' }, origin);
    await waitUntil(
      clock,
      START_MS,
      () => launchOf(session)?.at !== former && launchOf(session)?.status !== 'starting',
      LOOK_EVERY_MS,
    );
    const launch = launchOf(session);
    if (launch?.at === former || launch?.status !== 'started')
      throw new Error((launch?.at !== former && launch?.detail) || 'It has not come up yet.');
  }

  async function restore(origin: ActionOrigin): Promise<Restored> {
    const waiting = tracker
      .cards()
      .filter(isDue)
      .sort((a, b) => (a.cardId ?? 0) - (b.cardId ?? 0));
    const restored: Restored = { resumed: [], failed: [] };
    async function work(): Promise<void> {
      for (let session = waiting.shift(); session; session = waiting.shift()) {
        const named = { agent_id: session.cardId, session_id: session.id };
        if (!isDue(session)) continue;
        await resume(session, origin).then(
          () => restored.resumed.push(named),
          (error) => restored.failed.push({ ...named, message: messageOf(error) }),
        );
      }
    }
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    return restored;
  }

  return (origin) => {
    running ??= restore(origin).finally(() => {
      running = undefined;
    });
    return running;
  };
}
