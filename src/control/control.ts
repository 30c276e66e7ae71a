import type { Cancel } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import { messageOf, Refusal } from '../errors.ts';
import { maskCredentials } from '../events/sanitize.ts';
import { type JsonObject, textOf } from '../json.ts';
import { type Action, type Perform, ruledOut } from '../state/action.ts';
import type { Session, SteeringAction } from '../state/session.ts';
import type { ReceivedHook } from '../tracker/received-hook.ts';
import { actionDraft, type Outcome } from './action-log.ts';
import { Away } from './away.ts';
import { jumpToIterm, jumpToPane } from './focus.ts';
import type { Poll } from './hold.ts';
import { Holds } from './holds.ts';
import { Keyboard } from './keyboard.ts';
import { PaneLocks } from './pane-locks.ts';
import { Panes } from './panes.ts';
import { Prompts } from './prompts.ts';
import { Reloader } from './reload.ts';

const MAY_BE_LATE =
  'This version of Claude Code does not report a Yes in the terminal. If one came first, this answer had no effect.';

export interface Control extends Service {
  away: Away;
  /** Acts on a session of this server's, and logs it whether it was done or refused. */
  perform: Perform;
  /** The id under which the script is to poll for an answer, if this hook is to be held. */
  hold(hook: ReceivedHook, scriptPid?: number): string | undefined;
  poll(holdId: string, poll: Poll): void;
  /** The text in the session's tmux pane, if it has one. Unlike a peek, it is masked, and not logged. */
  capture(session: Session): Promise<string | undefined>;
}

export function createControl(core: Core): Control {
  const { tracker, log, env } = core;
  const away = new Away(core);
  const holds = new Holds(core, away);
  const panes = new Panes(core);
  const locks = new PaneLocks();
  const keyboard = new Keyboard(core, panes);
  const prompts = new Prompts(core, keyboard, locks);
  const reloader = new Reloader(core, locks);
  let subscriptions: Cancel[] = [];

  async function carryOut(session: Session, action: Action): Promise<JsonObject> {
    switch (action.kind) {
      case 'answer':
        await holds.answer(session, action.requestId, action.answer);
        // This is how a version shows that it reports no approval.
        return session.status.confidence === 'low' ? { detail: MAY_BE_LATE } : {};
      case 'cancel-prompt':
        await prompts.of(session).cancel(action.promptId);
        return {};
      default:
        return steer(session, action);
    }
  }

  async function steer(session: Session, action: Extract<Action, { kind: SteeringAction }>): Promise<JsonObject> {
    const why = ruledOut(session)[action.kind];
    if (why) throw new Refusal(409, why);
    if (action.kind === 'focus' && !session.attributes.terminal?.tmuxPane) {
      await jumpToIterm(session, env);
      return {};
    }
    const place = await panes.locate(session);
    switch (action.kind) {
      case 'prompt':
        return { prompt_id: await prompts.of(session).add(action.text) };
      case 'interrupt':
        return {
          confirmed: await locks.exclusively(session, 'interrupting', () => keyboard.interrupt(session, place)),
        };
      case 'reload':
        return { confirmed: await reloader.reload(session, place) };
      case 'focus':
        return jumpToPane(session, place.tmux, place.pane, env);
      case 'peek':
        return { text: await place.tmux.text(place.pane) };
    }
  }

  async function capture(session: Session): Promise<string | undefined> {
    try {
      const { tmux, pane } = await panes.locate(session);
      return maskCredentials(await tmux.text(pane));
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  const perform: Perform = async (given, action, door) => {
    const session = tracker.session(given.machineId, given.id) ?? given;
    // What was done stays done if the log cannot be written, and the caller must hear the truth about it.
    const record = (outcome: Outcome): Promise<unknown> =>
      tracker
        .record(actionDraft(session, action, door, outcome), session)
        .catch((err) => log.error({ err, action: action.kind, door }, 'An action could not be logged'));
    try {
      const result = await carryOut(session, action);
      await record({ detail: textOf(result.detail) });
      return result;
    } catch (error) {
      await record({ refused: messageOf(error) });
      throw error;
    }
  };

  return {
    away,
    perform,
    hold: (hook, scriptPid) => holds.open(hook, scriptPid),
    poll: (holdId, poll) => holds.poll(holdId, poll),
    capture,
    async start() {
      subscriptions = [
        away.changed.subscribe(() => holds.reviewAll()),
        tracker.subscribe(({ session }) => session && holds.review(session)),
        tracker.subscribe((change) => prompts.follow(change)),
      ];
      panes.start();
      prompts.abandonFormer();
      await holds.forgetFormer();
    },
    async stop() {
      for (const cancel of subscriptions) cancel();
      holds.releaseAll();
      reloader.stop();
      await Promise.all([prompts.stop(), panes.stop()]);
    },
  };
}
