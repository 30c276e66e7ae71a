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

const IS_LIVE = 'This session is running, and resuming it would fork the conversation.';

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
    const { process } = known.attributes;
    const found = process && (await processes.read([process.pid])).get(process.pid);
    const session = tracker.state(known) ?? known;
    // A process that has been told to end takes a moment, and one that has moved on to another conversation is no rival.
    const lingers = process && session.end?.abrupt && isStill(process, found, session.lastActiveAt);
    if (isLive(session) || lingers)
      throw new HttpError(409, isLive(session) ? IS_LIVE : 'This session is still exiting. Try again in a moment.');
    const invocation = launch.resume(session, { transcript: this.#lookout.findTranscript(session), prompt }, around);
    checkFolder(invocation.directory);

    const fresh = {
      status: 'starting',
      detail: null,
      at: clock.now(),
      attach: null,
      task: undefined,
      pane: undefined,
    } as const;
    await this.#starter.note(session, { ...fresh, prompt, formerProcess: process });
    if (invocation.detaches) {
      const { idPrefix, attach } = await this.#starter.detach(launch, invocation, around);
      if (!session.id.startsWith(idPrefix))
        throw new HttpError(409, `The CLI started a copy of the conversation. Open it with "${attach}".`);
      await this.#starter.note(session, { attach });
    } else await this.#starter.inTerminal(session, invocation, around);
    this.#starter.watch(session);
  }
}
