import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import type { Services } from '../../adapters/adapters.ts';
import { VERSION } from '../../config/version.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { type JsonObject, objectOf } from '../../lib/json.ts';
import { keepAlive } from '../../lib/keep-alive.ts';
import { sanitize } from '../../lib/sanitize.ts';
import { labelOf, oneLine } from '../../lib/text.ts';
import type { Action, ActionOrigin } from '../../state/action.ts';
import type { ChangeReader } from '../../state/changes.ts';
import { reducerOptions } from '../../state/reducer.ts';
import type { Session } from '../../state/session.ts';
import type { Task } from '../../state/task.ts';
import type { FirstRelease } from '../../store/format-5.ts';
import { idOnRelay, isOwnIdentity } from './identity.ts';
import { Link } from './link.ts';
import type { LocalControl } from './obey.ts';
import { presumeEnded } from './presume-ended.ts';
import { PING_MS, PROTOCOL, parseMessage, read, send } from './protocol.ts';
import { protocol1Reader } from './protocol-1.ts';

type Deps = Pick<
  Services,
  'config' | 'clock' | 'log' | 'store' | 'tracker' | 'machines' | 'problems' | 'runInBackground' | 'adapters'
>;

const MOST_RELAYS = 256;
// A relay that was turned away tries again well within this, unless it has been stopped.
const STILL_TRYING_MS = 60_000;

/** The relays that are connected to this Headspace. */
export class Hub {
  readonly #deps: Deps;
  readonly #links = new Map<string, Link>();
  readonly #firstRelease: FirstRelease;

  readonly #away: LocalControl['away'];

  constructor(deps: Deps, firstRelease: FirstRelease, away: LocalControl['away']) {
    this.#firstRelease = firstRelease;
    this.#away = away;
    away.changed.subscribe(() => {
      for (const link of this.#links.values()) link.tellAway(away.on);
    });
    this.#deps = deps;
  }

  /** Takes a connection whose token has been checked. */
  accept(socket: WebSocket, wire: Socket): void {
    let link: Link | undefined;
    let name = 'A relay';
    const problem = (): string => `refused:${name}`;
    keepAlive(socket, wire, this.#deps.clock, PING_MS);
    socket.on('message', async (data) => {
      if (socket.readyState !== socket.OPEN) return;
      try {
        const message = parseMessage(data);
        if (link) return await link.onMessage(message);
        name = labelOf(objectOf(message.machine).name) ?? name;
        link = this.#admit(socket, message);
        this.#links.set(link.relayId, link);
        this.#deps.problems.clear(problem());
        link.welcome();
        if (this.#away.on) link.tellAway(true);
      } catch (error) {
        if (!(error instanceof HttpError)) this.#deps.log.error({ err: error }, "A relay's message failed");
        this.#deps.problems.report(problem(), oneLine(`${name} was turned away: ${messageOf(error)}`, 500), {
          forMs: STILL_TRYING_MS,
        });
        send(socket, { type: 'refused', message: messageOf(error) });
        socket.close(1008);
      }
    });
    socket.on('close', () => {
      if (!link) return;
      this.#links.delete(link.relayId);
      link.closed();
    });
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
      return machine?.online === false && clock.now() - machine.lastSeenAt > reducerOptions(config).sessionTimeoutMs;
    };
    for (const { machineId, id, status } of tracker.cards()) {
      if (status.state === 'ended' || !isAbandoned(machineId)) continue;
      const seenAt = machines.get(machineId)?.lastSeenAt;
      runInBackground(
        tracker.commit((batch) => presumeEnded(batch, machineId, id, 'machine_offline', clock.now(), seenAt)),
      );
    }
  }

  #admit(socket: WebSocket, message: JsonObject): Link {
    const { protocol, version } = message;
    if (typeof protocol === 'number' && protocol !== PROTOCOL && protocol !== 1) {
      const theirs = `The relay (Headspace ${labelOf(version) ?? 'of unknown version'}) speaks protocol ${protocol}`;
      const ours = `the hub (Headspace ${VERSION}) speaks protocol ${PROTOCOL}`;
      throw new HttpError(400, `${theirs}, and ${ours}. Upgrade the ${protocol > PROTOCOL ? 'hub' : 'relay'}.`);
    }
    const hello = read.hello(message);
    if (isOwnIdentity(this.#deps.store.meta, hello.identity))
      throw new HttpError(
        400,
        "relay.url is this Headspace's own address, or that of one with a copy of its database.",
      );
    const items = protocol === 1 ? protocol1Reader(this.#firstRelease, this.#deps.adapters) : read;
    const link = new Link(this.#deps, socket, hello, items);
    // If the first connection is dead it is about to time out, and the relay's next try gets in.
    if (this.#links.has(link.relayId))
      throw new HttpError(
        409,
        'This relay is connected already. If its home was copied from another machine, delete the database in the copy.',
      );
    if (this.#links.size >= MOST_RELAYS) throw new HttpError(503, `A hub takes at most ${MOST_RELAYS} relays.`);
    return link;
  }
}
