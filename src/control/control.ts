import type { Cancel } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import { messageOf, Refusal } from '../errors.ts';
import type { JsonObject } from '../json.ts';
import type { Action, Perform } from '../state/action.ts';
import type { Session } from '../state/session.ts';
import type { ReceivedHook } from '../tracker/received-hook.ts';
import { actionDraft } from './action-log.ts';
import { Away } from './away.ts';
import type { Poll } from './hold.ts';
import { Holds } from './holds.ts';

export interface Control extends Service {
  away: Away;
  /** Acts on a session of this server's, and logs it whether it was done or refused. */
  perform: Perform;
  /** The id under which the script is to poll for an answer, if this hook is to be held. */
  hold(hook: ReceivedHook): string | undefined;
  poll(holdId: string, poll: Poll): void;
  /** The text in the session's tmux pane, if it has one. Unlike a peek, it is not logged. */
  capture(session: Session): Promise<string | undefined>;
}

export function createControl(core: Core): Control {
  const { tracker, log } = core;
  const away = new Away(core);
  const holds = new Holds(core, away);
  let subscriptions: Cancel[] = [];

  async function carryOut(session: Session, action: Action): Promise<JsonObject> {
    if (action.kind !== 'answer') throw new Refusal(409, 'This session is not in tmux.');
    await holds.answer(session, action.requestId, action.answer);
    return {};
  }

  const perform: Perform = async (given, action, door) => {
    const session = tracker.session(given.machineId, given.id) ?? given;
    // What was done stays done if the log cannot be written, and the caller must hear the truth about it.
    const record = (refused?: string): Promise<unknown> =>
      tracker
        .record(actionDraft(session, action, door, refused), session)
        .catch((err) => log.error({ err, action: action.kind, door }, 'An action could not be logged'));
    try {
      const result = await carryOut(session, action);
      await record();
      return result;
    } catch (error) {
      await record(messageOf(error));
      throw error;
    }
  };

  return {
    away,
    perform,
    hold: (hook) => holds.open(hook),
    poll: (holdId, poll) => holds.poll(holdId, poll),
    capture: () => Promise.resolve(undefined),
    async start() {
      subscriptions = [
        away.changed.subscribe(() => holds.reviewAll()),
        tracker.subscribe(({ session }) => session && holds.review(session)),
      ];
      await holds.forgetFormer();
    },
    stop() {
      for (const cancel of subscriptions) cancel();
      holds.releaseAll();
    },
  };
}
