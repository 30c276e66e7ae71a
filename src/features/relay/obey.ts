import type { Services } from '../../adapters/adapters.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import type { Signal } from '../../lib/signal.ts';
import type { ActionOrigin, Perform } from '../../state/action.ts';
import type { ChangeReader } from '../../state/changes.ts';
import type { Task } from '../../state/task.ts';
import { type Act, noControl, type Result, read } from './protocol.ts';

type Deps = Pick<Services, 'config' | 'tracker' | 'machines'>;

/** What a hub may do on this machine. */
export interface LocalControl {
  perform: Perform;
  reader: ChangeReader;
  startTask(task: Task, origin: ActionOrigin): Promise<object>;
  away: { readonly on: boolean; changed: Signal; followHub(on: boolean): void };
}

/** Carries out an action from the hub, if this machine allows that. The hub's own check is only a courtesy. */
export async function obey(
  deps: Deps,
  { perform, startTask, reader }: LocalControl,
  act: Act,
  hubNow: number,
): Promise<Result> {
  const { config, tracker, machines } = deps;
  const here = machines.labelOf(machines.localId);
  try {
    if (!config.relay.allow_control) throw new HttpError(409, noControl(here));
    // An interrupt that waited out a frozen machine would stop a turn that the user has never seen.
    if (hubNow > act.expiresAt) throw new HttpError(409, `This action reached ${here} too late, and was not done.`);
    if (act.type === 'start')
      return { type: 'result', id: act.id, fields: { ...(await startTask(read.task(act.task), 'relay')) } };
    const session = tracker.state(act.session);
    if (!session) throw new HttpError(409, `${here} no longer has this session.`);
    const fields =
      act.type === 'act'
        ? perform(session, read.action(act.action), 'relay')
        : act.patch
          ? reader.patch(session, act.patch)
          : reader.changes(session, act.uncommittedOnly ?? false);
    return { type: 'result', id: act.id, fields: await fields };
  } catch (error) {
    const status = error instanceof HttpError ? error.statusCode : 502;
    return { type: 'result', id: act.id, refusal: { status, message: messageOf(error) } };
  }
}
