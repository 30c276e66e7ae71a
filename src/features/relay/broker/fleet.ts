import { randomUUID } from 'node:crypto';
import type { NatsConnection } from '@nats-io/transport-node';
import type { Services } from '../../../adapters/adapters.ts';
import { type Cancel, every, systemClock } from '../../../lib/clock.ts';
import type { Service } from '../../../tracker/core.ts';
import type { Hub } from '../hub.ts';
import { idOnHub, idOnRelay } from '../identity.ts';
import { Link } from '../link.ts';
import { PROTOCOL, read } from '../protocol.ts';
import { Connection } from './connection.ts';
import { MEMBER_PREFIX, Member } from './member.ts';
import { type Presence, readPresence, SILENCE_MS, subjectName, subjectOf } from './messages.ts';
import { readStream, type Stored } from './stream-reader.ts';

type Deps = Pick<
  Services,
  'config' | 'clock' | 'log' | 'store' | 'tracker' | 'machines' | 'problems' | 'adapters' | 'runInBackground'
>;

/** A machine that says that it is there. It is online once the stream has been read as far as its first word. */
interface Present {
  first: Presence;
  last: Presence;
  /** By `performance.now()`, and by the clock. */
  heard: { ticks: number; at: number };
  link: Link;
  isOnline: boolean;
  beatsWaited: number;
  /** The start that it took the place of. If that speaks again, the two are copies of one home. */
  formerStart?: string;
}

const MOST_MACHINES = 2000;
const SWEEP_MS = 1000;
const BEATS_BETWEEN_ASKING = 60;

/** A hub's side of a broker: it reads the stream, and links up with the machines that are present. */
export class Fleet implements Service {
  readonly #deps: Deps;
  readonly #hub: Hub;
  readonly #connection: Connection;
  readonly #id = randomUUID();
  readonly #present = new Map<string, Present>();
  /** Those that this connection has asked whether they are there. */
  readonly #called = new Set<string>();
  /** By name, when a second machine was last heard under it. */
  readonly #namesakeAt = new Map<string, number>();
  #unsubscribe: Cancel | undefined;
  #taking: Promise<unknown> | undefined;

  constructor(deps: Deps, url: string, hub: Hub) {
    this.#deps = deps;
    this.#hub = hub;
    this.#connection = new Connection(
      deps,
      { ...deps.config.fleet, url },
      { problem: 'fleet', failure: (broker, why) => `Cannot read the fleet from the broker at ${broker}: ${why}` },
    );
  }

  start(): void {
    const { machines } = this.#deps;
    this.#unsubscribe = machines.changed.subscribe(({ id }) => {
      const member = this.#memberAt(id);
      if (member && !machines.get(id)) member.forget();
    });
    this.#connection.start((nats) => this.#serve(nats));
  }

  async stop(): Promise<void> {
    this.#unsubscribe?.();
    await this.#connection.stop();
    await Promise.allSettled([this.#taking]);
  }

  async #serve(nats: NatsConnection): Promise<void> {
    const stopSweeping = every(systemClock, SWEEP_MS, () => {
      for (const [name, { heard }] of this.#present) if (performance.now() - heard.ticks > SILENCE_MS) this.#drop(name);
    });
    const onOpen = (): void => {
      const connection = this.#connection;
      connection.listen(nats, subjectOf('presence', '*'), (message, name) => this.#hear(name, readPresence(message)));
      connection.listen(nats, `${subjectOf('results', '*')}.${this.#id}`, (message, name) =>
        this.#present.get(name)?.link.onResult(read.result(message)),
      );
      connection.works();
      for (const { id } of this.#deps.machines.all()) this.#call(this.#memberAt(id)?.name);
    };
    try {
      await readStream(this.#deps, nats, { onOpen, take: (stored) => (this.#taking = this.#take(stored)) });
    } finally {
      stopSweeping();
      this.#called.clear();
      for (const name of this.#present.keys()) this.#drop(name);
    }
  }

  async #take(stored: Stored): Promise<void> {
    const member = this.#admit(stored.name);
    if (!member) return this.#deps.tracker.commit(stored.savePosition);
    const isLacking = await member.take(stored, () => this.#present.get(member.name)?.isOnline ?? false);
    const present = this.#present.get(member.name);
    if (!present) return this.#call(member.name);
    if (isLacking && present.isOnline) present.link.welcome(null);
    this.#goOnline(member, present);
  }

  #hear(name: string, presence: Presence): void {
    const { clock, machines, problems } = this.#deps;
    const member = presence.protocol === PROTOCOL && presence.origin !== machines.localId && this.#admit(name);
    if (!member) return;
    const [known, heard] = [this.#present.get(name), { ticks: performance.now(), at: clock.now() }];
    const isSame = known?.first.start === presence.start;
    if (known && (known.first.origin !== presence.origin || known.formerStart === presence.start)) {
      const message = `Two machines report as ${name}, and only one can be acted on. Give each its own server.machine.`;
      // A machine that was made anew is a namesake only until the former has been silent for long enough.
      if (known.heard.ticks > (this.#namesakeAt.get(name) ?? Infinity))
        problems.report(`namesake:${name}`, message, { forMs: SILENCE_MS });
      return void this.#namesakeAt.set(name, heard.ticks);
    }
    if (isSame ? !presence.online : presence.online) this.#drop(name);
    if (!presence.online) return;
    const present = isSame
      ? Object.assign(known, { last: presence, heard })
      : Object.assign(this.#greet(member, presence, heard), { formerStart: known?.first.start });
    if (present.isOnline) machines.see({ id: member.machineId, name, kind: 'relay', lastSeenAt: heard.at });
    if (present.isOnline) this.#hub.tellIfAway(present.link);
    this.#goOnline(member, present);
    // What it sent last may have left the stream, and then only a new batch can be reached.
    if (!present.isOnline && ++present.beatsWaited % BEATS_BETWEEN_ASKING === 2) present.link.welcome(null);
  }

  #greet({ name, relayId, machineId }: Member, presence: Presence, heard: Present['heard']): Present {
    const { origin, allowControl } = presence;
    const link = new Link(this.#deps, {
      relayId,
      machineId,
      ownId: origin,
      cardsOf: idOnHub(relayId, origin),
      allowControl,
      isFirstRelease: false,
      // A presence that was slow to come makes an action expire sooner, never later.
      timeFor: (at) => present.last.now + at - present.heard.at,
      send: (message) => this.#connection.tell(subjectOf('orders', name), { ...message, hub: this.#id, origin }),
    });
    const present: Present = { first: presence, last: presence, heard, link, isOnline: false, beatsWaited: 0 };
    this.#present.set(name, present);
    return present;
  }

  #goOnline(member: Member, present: Present): void {
    const { machines, clock } = this.#deps;
    if (present.isOnline || !member.hasReached(present.first)) return;
    present.isOnline = true;
    present.link.welcome(null);
    this.#hub.attach(present.link);
    machines.see({ id: member.machineId, name: member.name, kind: 'relay', lastSeenAt: clock.now() });
  }

  #drop(name: string): void {
    const present = this.#present.get(name);
    this.#present.delete(name);
    this.#namesakeAt.delete(name);
    if (present) this.#hub.detach(present.link);
  }

  /** It would otherwise seem offline until its next beat. */
  #call(name: string | undefined): void {
    if (!name || this.#called.has(name)) return;
    this.#called.add(name);
    this.#connection.tell(subjectOf('orders', name), { type: 'roll-call', hub: this.#id });
  }

  #admit(name: string): Member | undefined {
    const { config, machines, problems } = this.#deps;
    const wanted = config.fleet.machines;
    const isNamedBy = (pattern: string): boolean =>
      pattern.endsWith('*') ? name.startsWith(subjectName(pattern.slice(0, -1))) : name === subjectName(pattern);
    if (name !== subjectName(name) || (wanted.length > 0 && !wanted.some(isNamedBy))) return undefined;
    const member = new Member(this.#deps, name);
    if (machines.get(member.machineId) || machines.all().length < MOST_MACHINES) return member;
    const message = `A hub keeps at most ${MOST_MACHINES} machines, so what new ones send is passed over. Narrow fleet.machines.`;
    problems.report('fleet-full', message, { isPast: true });
    return undefined;
  }

  #memberAt(machineId: string): Member | undefined {
    const { relayId } = idOnRelay(machineId);
    const member = relayId.startsWith(MEMBER_PREFIX) && new Member(this.#deps, relayId.slice(MEMBER_PREFIX.length));
    return member && member.machineId === machineId ? member : undefined;
  }
}
