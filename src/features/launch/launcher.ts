import type { Services } from '../../adapters/adapters.ts';
import { type Cancel, every } from '../../lib/clock.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { ActionOf, LifecycleAction } from '../../state/action.ts';
import { isStarting } from '../../state/board.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { OwnChange } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';
import { Ending } from './ending.ts';
import { NewTasks } from './new-task.ts';
import { type Lookout, Resumer } from './resume.ts';
import { Starter } from './starter.ts';

type Deps = Pick<
  Services,
  'config' | 'env' | 'demo' | 'clock' | 'tracker' | 'machines' | 'present' | 'runInBackground' | 'adapters'
>;

export interface Launcher extends Service {
  startTask: NewTasks['start'];
  act(session: SessionState, action: ActionOf<LifecycleAction>): Promise<JsonObject>;
}

// A worktree's branch is mostly merged after its session has ended.
const REVIEW_EVERY_MS = 60_000;
const MOST_REVIEWED = 20;

/** Then what is noted of Headspace's own start no longer holds. A reload stays in its pane. */
function isStartedByHand({ notes: { start }, attributes }: SessionState, previous: SessionState | null): boolean {
  if (!previous || isLive(previous)) return false;
  const hasMoved = attributes.terminal?.tmuxPane !== previous.attributes.terminal?.tmuxPane;
  return start?.status === 'failed' || (start?.status === 'started' && hasMoved);
}

/** Starts, resumes and ends this machine's sessions. */
export function createLauncher(deps: Deps, lookout: Lookout): Launcher {
  const { tracker, clock, runInBackground } = deps;
  const starter = new Starter(deps);
  const tasks = new NewTasks(deps, starter);
  const resumer = new Resumer(deps, starter, lookout);
  const ending = new Ending(deps, starter);
  let cancels: Cancel[] = [];

  function follow({ session, previous }: OwnChange & { session: SessionState }): void {
    if (isLive(session)) {
      if (isStartedByHand(session, previous))
        runInBackground(tracker.applyFacts(session, { kind: 'noted', notes: { start: undefined } }));
      return;
    }
    if (isLive(previous)) runInBackground(ending.noteIfStopped(session));
    if (isLive(previous) || session.notes.dismissedAt !== previous?.notes.dismissedAt)
      runInBackground(ending.reviewWorktree(session));
  }

  async function reviewWorktrees(): Promise<void> {
    const ended = tracker.states().filter((session) => session.notes.worktree && !isLive(session));
    for (const session of ended.sort((a, b) => b.status.since - a.status.since).slice(0, MOST_REVIEWED))
      await ending.reviewWorktree(session);
  }

  return {
    startTask: (task, origin) => tasks.start(task, origin),
    async act(session, action) {
      if (action.kind === 'end') return ending.end(session);
      await (action.kind === 'resume' ? resumer.resume(session, action.prompt) : ending.removeWorktree(session));
      return { agent_id: tracker.state(session)?.cardId };
    },
    start() {
      cancels = [
        tracker.subscribeToStates(follow),
        every(clock, REVIEW_EVERY_MS, () => runInBackground(reviewWorktrees())),
      ];
      for (const session of tracker.states()) {
        if (isStarting(session)) starter.watch(session);
        runInBackground(ending.noteIfStopped(session));
      }
    },
    stop() {
      for (const cancel of cancels) cancel();
      starter.stop();
    },
  };
}
