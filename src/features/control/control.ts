import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { digest } from '../../lib/digest.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { type JsonObject, textOf } from '../../lib/json.ts';
import { maskCredentials } from '../../lib/sanitize.ts';
import {
  type Action,
  type ActionOf,
  type LifecycleAction,
  type Perform,
  ruledOut,
  type SpokenAction,
  type SteeringAction,
} from '../../state/action.ts';
import { failedWithStart } from '../../state/board.ts';
import { isLive, type SessionName } from '../../state/session.ts';
import { openRequests } from '../../state/status.ts';
import type { Request, SessionState } from '../../state/working-state.ts';
import type { OwnChange } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';
import { actionLine, type Outcome } from './action-log.ts';
import { Away } from './away.ts';
import { Courier } from './courier.ts';
import { jumpToIterm, jumpToPane } from './focus.ts';
import type { Poll } from './hold.ts';
import { Holds } from './holds.ts';
import { keepLaunchRecords } from './launch-records.ts';
import { Mods } from './mods.ts';
import { PaneLocks } from './pane-locks.ts';
import { Panes } from './panes.ts';
import { Prompts } from './prompts.ts';
import { type FindTranscript, Reloader } from './reload.ts';
import { triage } from './triage.ts';

type Deps = Pick<
  Services,
  'config' | 'paths' | 'env' | 'clock' | 'log' | 'store' | 'tracker' | 'machines' | 'runInBackground' | 'adapters'
>;

const mayBeLate = (cli: string): string =>
  `This version of ${cli} does not report a Yes in the terminal. If one came first, this answer had no effect.`;

export interface Control extends Service {
  away: Away;
  /** Acts on a session of this server's, and logs it whether it was done or refused. */
  perform: Perform;
  /** The id under which the script is to poll for an answer, if this hook is to be held. */
  hold(change: OwnChange, scriptPid?: number): string | undefined;
  poll(holdId: string, poll: Poll): void;
  mods: Pick<Mods, 'poll' | 'report'>;
  /** It is started once the board has caught up. */
  prompts: Service;
  /** For before the connections are closed, which would look as if each script and mod had gone. */
  suspend(): void;
  /** The text in the session's tmux pane, if it has one. Unlike a peek, it is masked, and not logged. */
  capture(session: SessionName): Promise<string | undefined>;
}

type ActOnLifecycle = (session: SessionState, action: ActionOf<LifecycleAction>) => Promise<JsonObject>;

export function createControl(deps: Deps, findTranscript: FindTranscript, actOnLifecycle: ActOnLifecycle): Control {
  const { tracker, adapters, log, env } = deps;
  const away = new Away(deps);
  const holds = new Holds(deps, away);
  const panes = new Panes(deps);
  const locks = new PaneLocks();
  const mods = new Mods(deps);
  const courierOf = (session: SessionState): Courier => new Courier(deps, panes.targetOf(session), mods, locks);
  const prompts = new Prompts(deps, courierOf);
  const reloader = new Reloader(deps, locks, findTranscript);
  let subscriptions: Cancel[] = [];

  /** What is allowed must be what the page showed. */
  async function checkDiff(session: SessionState, request: Request, shown: string): Promise<void> {
    const now = adapters.traitsOf(session, session.machineId === deps.machines.localId).fileChange(request);
    if (digest(now ?? null) === shown) return;
    // This has the card drawn again.
    await tracker.applyFacts(session, { kind: 'noted', notes: {} });
    throw new HttpError(409, 'The file has changed since this was shown. Look at it again, and then answer.');
  }

  async function answer(session: SessionState, { requestId, answer }: ActionOf<'answer'>): Promise<JsonObject> {
    const { label, steer, planModes, editMode } = adapters.of(session);
    const request = openRequests(session).find(({ id }) => id === requestId);
    if (!request) throw new HttpError(409, 'This request is no longer open: it was answered or withdrawn.');
    const afterEdit = editMode?.(session, request);
    const offered = request.reason === 'plan_approval' ? planModes?.(session) : afterEdit && [afterEdit];
    const modes = (answer.decision === 'allow' && offered) || [];
    if (answer.permission_mode !== undefined && !modes.includes(answer.permission_mode))
      throw new HttpError(
        400,
        `permission_mode: expected ${modes.join(' or ') || 'none, since this request offers no change of mode'}`,
      );
    if (answer.decision !== 'deny' && answer.shownDiff) await checkDiff(session, request, answer.shownDiff);
    await (steer?.answer?.(panes.targetOf(session), request, answer) ?? holds.answer(request, answer));
    deps.runInBackground(
      tracker.applyFacts(session, { kind: 'request-answered', id: requestId, denied: answer.decision === 'deny' }),
    );
    // A wait has low confidence on a version that reports no approval.
    return session.status.confidence === 'low' ? { detail: mayBeLate(label) } : {};
  }

  async function resume(session: SessionState, action: ActionOf<'resume'>): Promise<JsonObject> {
    const { launch, steer } = adapters.of(session);
    if (!launch?.resumesWithoutPrompt || !steer || !action.prompt?.trim()) return actOnLifecycle(session, action);
    // Text that cannot be sent is refused before anything starts.
    const text = steer.prepare(action.prompt, false);
    const result = await actOnLifecycle(session, { kind: 'resume' });
    await prompts.add(session, { kind: 'prompt', text }, failedWithStart(session)?.id);
    return result;
  }

  async function carryOut(session: SessionState, action: Action): Promise<JsonObject> {
    switch (action.kind) {
      case 'answer':
        return answer(session, action);
      case 'cancel-prompt':
        await prompts.of(session).cancel(action.promptId);
        return {};
      case 'resend-prompt':
        await checkReach(session, 'prompt');
        return { prompt_id: await prompts.of(session).resend(action.promptId) };
      case 'prompt':
      case 'command':
        await checkReach(session, action.kind);
        return { prompt_id: await prompts.add(session, action) };
      case 'interrupt':
        await checkReach(session, action.kind);
        return { confirmed: await courierOf(session).interrupt() };
      case 'resume':
        return resume(session, action);
      case 'end':
      case 'remove-worktree':
        return actOnLifecycle(session, action);
      case 'rename':
      case 'dismiss':
      case 'unread':
        await tracker.applyFacts(session, { kind: 'noted', notes: triage(session, action, deps.clock.now()) });
        return {};
      default:
        return actInTerminal(session, action.kind);
    }
  }

  function checkPossible(session: SessionState, kind: SteeringAction): void {
    const why = ruledOut(session)[kind] ?? adapters.traitsOf(session, false).unsupported[kind];
    if (why) throw new HttpError(409, why);
  }

  function checkReach(session: SessionState, kind: SpokenAction): Promise<void> {
    checkPossible(session, kind);
    return courierOf(session).check();
  }

  async function actInTerminal(
    session: SessionState,
    kind: Exclude<SteeringAction, SpokenAction>,
  ): Promise<JsonObject> {
    checkPossible(session, kind);
    if (kind === 'focus' && !session.attributes.terminal?.tmuxPane) {
      await jumpToIterm(session, env);
      return {};
    }
    const place = await panes.locate(session);
    switch (kind) {
      case 'reload':
        return { confirmed: await reloader.reload(session, place) };
      case 'focus':
        return jumpToPane(session, place.tmux, place.pane, env);
      case 'peek':
        return { text: await place.tmux.text(place.pane) };
    }
  }

  async function capture(name: SessionName): Promise<string | undefined> {
    const session = tracker.state(name);
    if (!session) return undefined;
    try {
      const { tmux, pane } = await panes.locate(session);
      return maskCredentials(await tmux.text(pane));
    } catch (error) {
      if (error instanceof HttpError) return undefined;
      throw error;
    }
  }

  const perform: Perform = async (given, action, origin) => {
    const session = tracker.state(given);
    if (!session) throw new HttpError(409, 'This session is no longer kept.');
    // What was done stays done if the log cannot be written, and the caller must hear the truth about it.
    const record = (outcome: Outcome): Promise<unknown> =>
      tracker
        .record(actionLine(session, action, origin, outcome), session)
        .catch((err) => log.error({ err, action: action.kind, door: origin }, 'An action could not be logged'));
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
    hold: (change, scriptPid) => holds.open(change, scriptPid),
    poll: (holdId, poll) => holds.poll(holdId, poll),
    mods,
    prompts: {
      start() {
        mods.start();
        prompts.start();
      },
      async stop() {
        mods.stop();
        await prompts.stop();
      },
    },
    suspend() {
      holds.stop();
      mods.stop();
    },
    capture,
    async start() {
      subscriptions = [
        away.changed.subscribe(() => holds.reviewAll()),
        keepLaunchRecords(deps),
        tracker.subscribeToStates(({ session }) => holds.review(session)),
        tracker.subscribeToStates((change) => {
          if (isLive(change.previous) && !isLive(change.session)) mods.release(change.session);
          prompts.follow(change);
        }),
      ];
      panes.start();

      await holds.forgetFormer();
    },
    async stop() {
      for (const cancel of subscriptions) cancel();
      reloader.stop();
      await panes.stop();
    },
  };
}
