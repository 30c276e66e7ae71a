import type { Services } from '../../../adapters/adapters.ts';
import { correctedOffset } from '../../../lib/clock-skew.ts';
import { messageOf } from '../../../lib/errors.ts';
import { objectOf } from '../../../lib/json.ts';
import { oneLine } from '../../../lib/text.ts';
import { ownEvent } from '../../../tracker/own-events.ts';
import { idOnHub } from '../identity.ts';
import { Intake } from '../intake.ts';
import { type Batch, PROTOCOL, parseMessage, read } from '../protocol.ts';
import { resumeFrom } from '../starts.ts';
import { type Parcel, type Presence, readParcel } from './messages.ts';
import type { Stored } from './stream-reader.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines' | 'problems' | 'adapters'>;

/** How far the batches of one start have been taken. */
interface Progress extends Pick<Parcel, 'origin' | 'start' | 'number'> {
  seq: number;
  offset: number;
  /** When its first batch was sent, on its own clock. */
  since: number;
  /** The starts whose unacknowledged events it has sent again. */
  follows?: string[];
  /** The broker's time for its last batch, less its own. */
  lag: number;
}

export const MEMBER_PREFIX = 'fleet-';
// The recent ones are written with every batch, and the others only when one joins them.
const RECENT_STARTS = 4;
const STARTS_KEPT = 500;
const CLOCK_TOLERANCE_MS = 1000;

/** One machine of a fleet: whatever publishes under its name. A batch can come twice, or overlap the one before. */
export class Member {
  readonly name: string;
  readonly relayId: string;
  readonly machineId: string;
  readonly #deps: Deps;
  readonly #keys: Record<'progress' | 'starts', string>;

  constructor(deps: Deps, name: string) {
    this.#deps = deps;
    this.name = name;
    this.relayId = MEMBER_PREFIX + name;
    this.machineId = idOnHub(this.relayId, 'own');
    this.#keys = { progress: `fleet_progress:${name}`, starts: `fleet_starts:${name}` };
  }

  /** Whether all that it had sent by then has been taken. */
  hasReached({ start, number }: Presence): boolean {
    return this.#read('progress').some((it) => it.start === start && it.number >= number);
  }

  forget(): void {
    for (const key of Object.values(this.#keys)) this.#deps.store.meta.remove(key);
  }

  /** Resolves to whether some of its batches have been missed. */
  async take({ bytes, at, savePosition }: Stored, isOnline: () => boolean): Promise<boolean> {
    const { store, machines, tracker } = this.#deps;
    const parcel = await this.#open(bytes);
    const before = parcel && parcel.origin !== machines.localId && this.#progressBefore(parcel);
    if (!parcel || !before) return tracker.commit(savePosition).then(() => false);
    const { origin, start, number, after, lastTripMs, batch } = parcel;
    const { seq, lag } = before;
    const offset =
      lastTripMs !== undefined && number === before.number + 1
        ? correctedOffset(before.offset, [lag - lastTripMs, lag], CLOCK_TOLERANCE_MS)
        : before.offset;
    const isLacking = after > seq;
    const intake = new Intake(this.#deps, {
      relayId: idOnHub(this.relayId, origin),
      machineId: this.machineId,
      items: read,
      idOf: (id) => (id === origin ? this.machineId : idOnHub(this.relayId, id)),
    });
    const fresh = {
      ...batch,
      cursor: { ...batch.cursor, offset },
      machines: batch.machines.map(({ id, name }) => ({
        id,
        name: id === origin ? this.name : `${this.name}/${name}`,
      })),
      events: batch.events.filter((event) => !(Number(objectOf(event).seq) <= seq)),
    };
    await intake.take(fresh, { at, isOnline: isOnline() }, (transaction) => {
      const progress = { ...before, number, offset, lag: at - parcel.now, seq: Math.max(seq, batch.cursor.seq) };
      const recent = [...this.#read('progress').filter((it) => it.start !== start), progress];
      const older = recent.splice(0, recent.length - RECENT_STARTS);
      store.meta.set(this.#keys.progress, recent);
      if (older.length > 0) store.meta.set(this.#keys.starts, [...this.#read('starts'), ...older].slice(-STARTS_KEPT));
      savePosition();
      if (!isLacking) return;
      const summary = `${after - seq} earlier events of this machine are neither at the broker nor on this hub`;
      const data = { cause: 'expired', after_seq: seq, up_to_seq: after };
      transaction.log(
        ownEvent({ type: 'RelayGap', summary, data }, this.machineId, Math.min(at, this.#deps.clock.now())),
      );
    });
    return isLacking;
  }

  /** Undefined for a batch that has been taken, or whose events a later start has sent again. */
  #progressBefore({ origin, start, number, starts, resumes, now }: Parcel): Progress | undefined {
    const recent = this.#read('progress');
    const all = recent.some((it) => it.start === start) ? recent : [...this.#read('starts'), ...recent];
    const [own, latest] = [all.findLast((it) => it.start === start), all.findLast((it) => it.origin === origin)];
    // Two machines with copies of one home have one origin, and both go on.
    const isResent = all.some(({ follows, since }) => follows?.includes(start) && now < since);
    if (own) return number > own.number && !isResent ? own : undefined;
    const follows = [...(resumes ? [resumes] : []), ...starts.slice(-RECENT_STARTS - 1, -1).map((it) => it.start)];
    const seq = latest ? resumeFrom({ ...latest, revision: 0 }, starts).seq : 0;
    return { origin, start, number: Number.NaN, seq, offset: latest?.offset ?? 0, since: now, follows, lag: 0 };
  }

  /** One that cannot be read must not hold up the stream. */
  async #open(bytes: Buffer): Promise<(Parcel & { batch: Batch }) | undefined> {
    const { tracker, problems } = this.#deps;
    try {
      const message = parseMessage(bytes);
      if (message.protocol !== PROTOCOL)
        throw new Error(`it is of protocol ${message.protocol}, and this hub reads ${PROTOCOL}`);
      return { ...readParcel(message), batch: read.batch(message.batch) };
    } catch (error) {
      const summary = oneLine(`A message from ${this.name} could not be read: ${messageOf(error)}`, 400);
      problems.report(`unread:${this.relayId}`, `${summary}. Run the same version of Headspace on both.`, {
        isPast: true,
      });
      await tracker.record({ type: 'RelayGap', summary, data: { cause: 'unreadable', count: 1 } });
      return undefined;
    }
  }

  #read(which: 'progress' | 'starts'): Progress[] {
    return this.#deps.store.meta.get<Progress[]>(this.#keys[which]) ?? [];
  }
}
