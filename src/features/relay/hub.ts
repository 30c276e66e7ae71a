import type { Services } from '../../adapters/adapters.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import type { JsonObject } from '../../lib/json.ts';
import { sanitize } from '../../lib/sanitize.ts';
import { oneLine } from '../../lib/text.ts';
import type { Action, ActionOrigin } from '../../state/action.ts';
import type { ChangeReader } from '../../state/changes.ts';
import { reducerOptions } from '../../state/reducer.ts';
import type { Session } from '../../state/session.ts';
import type { Task } from '../../state/task.ts';
import { idOnRelay } from './identity.ts';
import type { Link } from './link.ts';
import type { LocalControl } from './obey.ts';
import { presumeEnded } from './presume-ended.ts';
import { read } from './protocol.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'log' | 'tracker' | 'machines' | 'runInBackground'>;

/** The relays that are connected to this Headspace, directly or through a broker. */
export class Hub {
  readonly #deps: Deps;
  readonly #links = new Map<string, Link>();

  readonly #away: LocalControl['away'];

  constructor(deps: Deps, away: LocalControl['away']) {
    this.#away = away;
    away.changed.subscribe(() => {
      for (const link of this.#links.values()) link.tellAway(away.on);
    });
    this.#deps = deps;
  }

  attach(link: Link): void {
    this.#links.set(link.relayId, link);
    this.tellIfAway(link);
  }

  detach(link: Link): void {
    this.#links.delete(link.relayId);
    link.closed();
  }

  tellIfAway(link: Link): void {
    if (this.#away.on) link.tellAway(true);
  }

  /** The relay logs what was done. This logs where it came from here, and what never got there. */
  async perform(session: Session, action: Action, origin: ActionOrigin): Promise<JsonObject> {
    const { machines, tracker, log } = this.#deps;
    const machine = machines.labelOf(session.machineId);
    const record = (refused?: string): Promise<unknown> => {
      const line = `Pass "${action.kind}" on to ${machine} (${origin})`;
      const summary = oneLine(refused === undefined ? line : `Refused: ${line}. ${refused}`, 400);
      const data = sanitize({ action: 'relay', door: origin, passed_on: action.kind, refused });
      return tracker
        .record({ type: 'Action', summary, data }, session)
        .catch((err) => log.error({ err, origin }, 'An action could not be logged'));
    };
    if (action.kind === 'dismiss' && !machines.get(session.machineId)?.online) return this.#giveUpOn(session);
    try {
      const fields = await this.#linkTo(session).perform(session, action);
      await record();
      return fields;
    } catch (error) {
      await record(messageOf(error));
      throw error;
    }
  }

  readonly reader: ChangeReader = {
    changes: async (session, uncommittedOnly) => {
      const link = this.#linkTo(session);
      const changes = read.changes(await link.read(session, { uncommittedOnly }));
      return { ...changes, shared_with: changes.shared_with.flatMap((theirs) => link.cardFor(theirs) ?? []) };
    },
    patch: async (session, patch) => read.patch(await this.#linkTo(session).read(session, { patch })),
  };

  #linkTo({ machineId }: Session): Link {
    const { machines } = this.#deps;
    const link = this.#links.get(idOnRelay(machineId).relayId);
    if (!link || !machines.get(machineId)?.online)
      throw new HttpError(409, `${machines.labelOf(machineId)} is offline.`);
    return link;
  }

  /** The machines on which a task can be started now. */
  startable(): string[] {
    return [...this.#links.values()].flatMap((link) => link.startsOn ?? []);
  }

  async startTask(machineId: string, task: Task, origin: ActionOrigin): Promise<JsonObject> {
    const { machines, tracker } = this.#deps;
    const [machine, link] = [machines.labelOf(machineId), this.#links.get(idOnRelay(machineId).relayId)];
    if (machines.get(machineId)?.kind !== 'relay' || (link?.startsOn && link.startsOn !== machineId))
      throw new HttpError(409, `machine: ${machine} runs no relay, so nothing can be started there`);
    if (!link) throw new HttpError(409, `${machine} is offline.`);
    const started = await link.startTask(task);
    const data = { action: 'relay', door: origin, passed_on: 'start' };
    await tracker.record({ type: 'Action', summary: oneLine(`Pass a new task on to ${machine} (${origin})`), data });
    return started;
  }

  /** There is nobody to pass it on to. If the machine returns, so does the card. */
  async #giveUpOn({ machineId, id }: Session): Promise<JsonObject> {
    const { tracker, clock } = this.#deps;
    await tracker.commit((batch) => presumeEnded(batch, machineId, id, 'dismissed', clock.now()));
    return {};
  }

  /** A machine that has been retired must not keep "Needs you" lit for ever. */
  endAbandoned(): void {
    const { tracker, machines, clock, config, runInBackground } = this.#deps;
    const isAbandoned = (machineId: string): boolean => {
      const machine = machines.get(machineId);
      return (
        machine?.kind === 'relay' &&
        !machine.online &&
        clock.now() - machine.lastSeenAt > reducerOptions(config).sessionTimeoutMs
      );
    };
    for (const { machineId, id, status } of tracker.cards()) {
      if (status.state === 'ended' || !isAbandoned(machineId)) continue;
      const seenAt = machines.get(machineId)?.lastSeenAt;
      runInBackground(
        tracker.commit((batch) => presumeEnded(batch, machineId, id, 'machine_offline', clock.now(), seenAt)),
      );
    }
  }
}
