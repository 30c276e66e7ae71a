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

/** How far one database's batches have been taken. */
interface Progress extends Pick<Parcel, 'origin' | 'start' | 'number'> {
  seq: number;
  offset: number;
}

export const MEMBER_PREFIX = 'fleet-';
const ORIGINS_KEPT = 8;
const STARTS_KEPT = 500;
// A machine's clock is compared with the broker's, which gets a message some time after it was dated.
const CLOCK_TOLERANCE_MS = 5000;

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
  hasReached({ origin, start, number }: Presence): boolean {
    const known = this.#progress().find((it) => it.origin === origin);
    return known?.start === start && known.number >= number;
  }

  forget(): void {
    for (const key of Object.values(this.#keys)) this.#deps.store.meta.remove(key);
  }

  /** Resolves to whether some of its batches have been missed. */
  async take({ bytes, at, savePosition }: Stored, isOnline: () => boolean): Promise<boolean> {
    const { store, machines } = this.#deps;
    const parcel = await this.#open(bytes, savePosition);
    if (!parcel || parcel.origin === machines.localId) return false;
    const { origin, start, number, after, starts, batch } = parcel;
    const all = this.#progress();
    const known = all.find((it) => it.origin === origin);
    const former = known?.start === start ? undefined : (store.meta.get<string[]>(this.#keys.starts) ?? []);
    if (former ? former.includes(start) : number <= (known?.number ?? 0)) return false;

    const seq = known ? resumeFrom({ ...known, revision: 0 }, starts).seq : 0;
    const offset = correctedOffset(known?.offset ?? 0, [at - parcel.now, at - parcel.now], CLOCK_TOLERANCE_MS);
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
      const progress = { origin, start, number, offset, seq: Math.max(seq, batch.cursor.seq) };
      store.meta.set(this.#keys.progress, [...all.filter((it) => it !== known), progress].slice(-ORIGINS_KEPT));
      if (former) store.meta.set(this.#keys.starts, [...former, start].slice(-STARTS_KEPT));
      savePosition();
      if (!isLacking) return;
      const summary = `The broker no longer had ${after - seq} of this machine's events`;
      const data = { cause: 'expired', after_seq: seq, up_to_seq: after };
      transaction.log(
        ownEvent({ type: 'RelayGap', summary, data }, this.machineId, Math.min(at, this.#deps.clock.now())),
      );
    });
    return isLacking;
  }

  /** One that cannot be read must not hold up the stream. */
  async #open(bytes: Buffer, savePosition: () => void): Promise<(Parcel & { batch: Batch }) | undefined> {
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
      await Promise.all([
        tracker.record({ type: 'RelayGap', summary, data: { cause: 'unreadable', count: 1 } }),
        tracker.commit(savePosition),
      ]);
      return undefined;
    }
  }

  #progress(): Progress[] {
    return this.#deps.store.meta.get<Progress[]>(this.#keys.progress) ?? [];
  }
}
