import type { Launch } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import { HttpError } from '../../lib/errors.ts';
import { isStill, processes } from '../../lib/processes.ts';
import { isCutOff, isStarting } from '../../state/board.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import { checkFolder, type Starter } from './starter.ts';

type Deps = Pick<Services, 'clock' | 'tracker' | 'machines' | 'present' | 'adapters'>;

export interface Lookout {
  findTranscript(session: SessionState): string | undefined;
  /** Looks again at what runs on this machine. */
  reconcile(): Promise<void>;
}

// A CLI that has run for longer has told of its session.
const UNREPORTED_MS = 10_000;

const IS_LIVE = 'This session is running, and resuming it would fork the conversation.';

const TOOK_FOR_LIVE =
  'The CLI took this session for running and started a copy, which has been stopped. Try again in a moment.';

export class Resumer {
  readonly #deps: Deps;
  readonly #starter: Starter;
  readonly #lookout: Lookout;
  readonly #underWay = new Set<string>();

  constructor(deps: Deps, starter: Starter, lookout: Lookout) {
    this.#deps = deps;
    this.#starter = starter;
    this.#lookout = lookout;
  }

  /** Resolves once the CLI has been run. Whether it comes up is told on the card. */
  async resume(session: SessionState, given: string | undefined): Promise<void> {
    const { machines, present, tracker } = this.#deps;
    const prompt = given?.toWellFormed().replace(/\r\n?/g, '\n').trim() || undefined;
    if (isLive(session)) throw new HttpError(409, IS_LIVE);
    if (this.#underWay.has(session.id) || isStarting(session))
      throw new HttpError(409, 'This session is being resumed already.');
    if (session.machineId !== machines.localId)
      throw new HttpError(
        409,
        'This session ran in a container or on another machine, where only a relay could resume it.',
      );
    this.#starter.check(prompt);
    this.#underWay.add(session.id);
    try {
      const why = present.view(session).unavailable.resume;
      if (why) throw new HttpError(409, why);
      await this.#run(session, prompt);
    } catch (error) {
      const now = tracker.state(session);
      if (now && (isStarting(now) || isCutOff(now))) await this.#starter.fail(now, error);
      throw error;
    } finally {
      this.#underWay.delete(session.id);
    }
  }

  async #run(known: SessionState, prompt: string | undefined): Promise<void> {
    const { tracker, adapters, clock } = this.#deps;
    const launch = adapters.need(known, 'launch');
    const [around] = await Promise.all([this.#starter.surroundings(), this.#lookout.reconcile()]);
    const rival = await this.#rivalOf(known, launch);
    const session = tracker.state(known) ?? known;
    if (isLive(session) || rival) throw new HttpError(409, isLive(session) || !rival ? IS_LIVE : rival);
    const invocation = launch.resume(session, { transcript: this.#lookout.findTranscript(session), prompt }, around);
    checkFolder(invocation.directory);

    const fresh = {
      status: 'starting',
      detail: null,
      at: clock.now(),
      attach: null,
      task: undefined,
      pane: undefined,
      record: undefined,
    } as const;
    await this.#starter.note(session, {
      ...fresh,
      prompt,
      caveat: invocation.caveat,
      formerProcess: session.attributes.process,
    });
    if (invocation.detaches) {
      const { idPrefix, attach } = await this.#starter.detach(launch, invocation, around);
      if (launch.supervisor && !session.id.startsWith(idPrefix) && idPrefix !== invocation.job) {
        // The copy has none of the session's flags, so it must not run on.
        await this.#starter.runToEnd(launch.supervisor.stop(session, around, idPrefix), around).catch(() => {
          throw new HttpError(
            409,
            `The CLI started a copy without this session's flags, which still runs. Open it with "${attach}".`,
          );
        });
        throw new HttpError(409, TOOK_FOR_LIVE);
      }
      await this.#starter.note(session, { attach });
    } else await this.#starter.inTerminal(session, invocation, around);
    this.#starter.watch(session);
  }

  /** Why a process may be running the session, whatever has been reported of it. */
  async #rivalOf(
    { id, attributes: { process: own }, lastActiveAt }: SessionState,
    launch: Launch,
  ): Promise<string | undefined> {
    // A process that has moved on to another conversation is no rival.
    const busy = this.#deps.tracker.states().flatMap((other) => (isLive(other) && other.attributes.process?.pid) || []);
    if (own && !busy.includes(own.pid) && isStill(own, (await processes.read([own.pid])).get(own.pid), lastActiveAt))
      return "This session's process still runs. If it is exiting, try again in a moment.";
    for (const pid of await processes.startedSince(Date.now() - UNREPORTED_MS))
      if (!busy.includes(pid) && launch.isResuming((await processes.originOf(pid)).args, id))
        return 'This session is being resumed in a terminal.';
    return undefined;
  }
}
