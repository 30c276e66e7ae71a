// Each browser that has subscribed is a target of the rules' queue, for whatever has needed the user for `push.after`.

import type { Services } from '../../adapters/adapters.ts';
import { ActionFailure } from '../../lib/action-failure.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { Signal } from '../../lib/signal.ts';
import { needOf } from '../../state/board.ts';
import type { MoreTargets, Target } from '../../state/notice.ts';
import type { Subscription } from '../../store/devices.ts';
import type { Devices } from './devices.ts';
import { webPush } from './library.ts';
import { type Message, sendMessage, type Vapid } from './message.ts';
import { Presence, type Sign } from './presence.ts';
import { checked } from './subscription.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'store' | 'tracker' | 'problems' | 'demo'>;
type KeyPair = Omit<Vapid, 'subject'>;

const KEY_PAIR = 'push_keys';
const MOST_SUBSCRIBED = 50;
// Apple's service refuses a subject that is at localhost, or missing.
const NO_CONTACT = 'mailto:headspace@example.com';

export class Push implements MoreTargets {
  readonly changed = new Signal();
  readonly #deps: Deps;
  readonly #devices: Devices;
  readonly #presence: Presence;

  constructor(deps: Deps, devices: Devices) {
    this.#deps = deps;
    this.#devices = devices;
    this.#presence = new Presence(deps.clock);
    devices.revoked.subscribe((id) => this.#changedFor(id));
  }

  targets(): Target[] {
    const nameOf = (id: number): string | undefined => this.#devices.all().find((it) => it.id === id)?.name;
    return this.#devices.all().flatMap(({ id, name, push }): Target[] =>
      push
        ? [
            {
              kind: 'push',
              name: `device ${id}`,
              get label() {
                return `A push to "${nameOf(id) ?? name}"`;
              },
              when: { needs_you: true, after: this.#deps.config.push.after },
              settings: push,
              heldUntil: () => this.#presence.inUseUntil,
              send: ({ title, message, url, session }, stop) =>
                this.#send(id, push, { title, body: message, url, tag: `card-${session?.agent_id}` }, stop),
            },
          ]
        : [],
    );
  }

  notePresence(sign: Sign): void {
    const before = this.#presence.inUseUntil;
    this.#presence.note(sign);
    if (this.#presence.inUseUntil < before && this.targets().length > 0) this.changed.emit();
  }

  async publicKey(): Promise<string> {
    return (await this.#keyPair()).publicKey;
  }

  /** Gives the device's id. A subscription that comes with the owner's token, and so from no browser, is listed as one. */
  async subscribe(deviceId: number | undefined, given: Subscription): Promise<number> {
    const { store, tracker, clock, demo } = this.#deps;
    if (demo) throw new HttpError(409, 'The demo sends no pushes.');
    const push = checked(given);
    const subscribed = this.#devices.all().filter((device) => device.push && device.id !== deviceId);
    const former = subscribed.find((device) => device.push?.endpoint === push.endpoint);
    if (!former && subscribed.length >= MOST_SUBSCRIBED)
      throw new HttpError(
        409,
        `${MOST_SUBSCRIBED} browsers take pushes, which is the limit. Revoke one under Devices.`,
      );
    if (!former && deviceId === undefined) this.#devices.checkRoom();
    const id = await tracker.commit(() => {
      if (former) store.devices.setPush(former.id, null);
      const owner = deviceId ?? former?.id ?? store.devices.add('A push subscription', clock.now());
      store.devices.setPush(owner, push);
      return owner;
    });
    this.#changedFor(id);
    return id;
  }

  async unsubscribe(deviceId: number): Promise<void> {
    const { store, tracker } = this.#deps;
    await tracker.commit(() => store.devices.setPush(deviceId, null));
    this.#changedFor(deviceId);
  }

  /** It goes at once and only once, so that the user learns what the service says. */
  async test(deviceId: number): Promise<void> {
    const { push, name } = this.#devices.get(deviceId);
    if (!push) throw new HttpError(409, `Pushes are off for "${name}".`);
    const message = { title: 'Headspace', body: 'Pushes reach this device.', url: '/', tag: 'test' };
    await this.#send(deviceId, push, message, new AbortController().signal).catch((error) => {
      throw new HttpError(409, `The push failed: ${messageOf(error)}.`);
    });
  }

  async #send(id: number, push: Subscription, message: Omit<Message, 'count'>, stop: AbortSignal): Promise<void> {
    const { config, clock, tracker } = this.#deps;
    const outside = URL.parse(config.server.public_url ?? '');
    const subject = outside?.protocol === 'https:' && outside.hostname !== 'localhost' ? outside.origin : NO_CONTACT;
    const vapid = { ...(await this.#keyPair()), subject };
    const count = tracker.cards().filter(needOf).length;
    try {
      await sendMessage(push, vapid, { ...message, count }, () => clock.now(), stop);
    } catch (error) {
      if (error instanceof ActionFailure && (error.status === 404 || error.status === 410))
        await this.#expire(id, push);
      throw error;
    }
  }

  async #expire(id: number, { endpoint }: Subscription): Promise<void> {
    const device = this.#devices.all().find((it) => it.id === id && it.push?.endpoint === endpoint);
    if (!device) return;
    await this.unsubscribe(id);
    const message = `"${device.name}" gets no more pushes, since its push service has ended the subscription. Switch them on again there.`;
    this.#deps.problems.report(`push:${id}`, message, { isPast: true });
  }

  #changedFor(deviceId: number): void {
    this.#deps.problems.clear(`push:${deviceId}`);
    this.changed.emit();
  }

  /** Every subscription is bound to the public key, so the pair is made once. */
  async #keyPair(): Promise<KeyPair> {
    const { store, tracker } = this.#deps;
    const kept = store.meta.get<KeyPair>(KEY_PAIR);
    if (kept) return kept;
    const { generateVAPIDKeys } = webPush();
    return tracker.commit(() => {
      const pair = store.meta.get<KeyPair>(KEY_PAIR) ?? generateVAPIDKeys();
      store.meta.set(KEY_PAIR, pair);
      return pair;
    });
  }
}
