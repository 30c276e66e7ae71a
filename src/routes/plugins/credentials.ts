import { hash, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import type { Services } from '../../adapters/adapters.ts';
import { commandLine } from '../../config/command-line.ts';
import { nameFrom } from '../../features/push/device-name.ts';
import type { Devices } from '../../features/push/devices.ts';
import { DAY_MS } from '../../lib/clock.ts';
import { codeOf, HttpError } from '../../lib/errors.ts';

type Deps = Pick<Services, 'paths' | 'clock' | 'store' | 'tracker' | 'demo' | 'runInBackground'>;

/** `owner` and `browser` may act. `cookie` may only read, and `ingest` only report. */
export type Credential = 'owner' | 'browser' | 'cookie' | 'ingest';

export interface Identity {
  credential: Credential | undefined;
  /** The signed-in browser that it is. */
  deviceId?: number;
}

const CODES_KEPT = 20;
const OWNER_MARK = 'owner_of_devices';

const newSecret = (): string => randomBytes(32).toString('base64url');
// Secrets are compared by their hashes, so the time that a comparison takes tells nothing about them.
const hashOf = (secret: string): string => hash('sha256', secret);

export class Credentials {
  readonly #deps: Deps;
  readonly #devices: Devices;
  readonly #owner: string;
  readonly #ingest: string;

  constructor(deps: Deps, devices: Devices) {
    this.#deps = deps;
    this.#devices = devices;
    this.#owner = hashOf(tokenIn(deps.paths.token));
    this.#ingest = hashOf(tokenIn(deps.paths.ingestToken));
  }

  /** The browsers of a former token have keys that no longer work, but would still be listed and get pushes. */
  async dropFormerDevices(): Promise<void> {
    const { store, tracker, runInBackground } = this.#deps;
    const [mark, former] = [this.#boundToOwner(OWNER_MARK), store.meta.get<string>(OWNER_MARK)];
    if (former === mark) return;
    for (const { id } of former ? this.#devices.all() : []) await this.#devices.revoke(id);
    runInBackground(tracker.commit(() => store.meta.set(OWNER_MARK, mark)));
  }

  ofBearer(token: string): Identity {
    const given = hashOf(token);
    if (given === this.#owner) return { credential: 'owner' };
    if (given === this.#ingest) return { credential: 'ingest' };
    return this.#ofDevice(token, 'browser');
  }

  ofCookie(value: string): Identity {
    return this.#ofDevice(value, 'cookie');
  }

  /** The path of a link that signs one browser in, once. The code is in the fragment, which reaches no log. */
  async signInPath(askedBy?: number, expiresAt = this.#deps.clock.now() + DAY_MS): Promise<string> {
    const { clock, tracker, store } = this.#deps;
    const code = newSecret();
    await tracker.commit(() => {
      // It may have been revoked while its request was read.
      if (askedBy !== undefined && !this.#devices.all().some(({ id }) => id === askedBy)) return;
      store.keys.trimCodes(CODES_KEPT - 1);
      store.keys.add({
        hash: this.#boundToOwner(code),
        kind: 'code',
        createdAt: clock.now(),
        deviceId: askedBy ?? null,
        expiresAt,
      });
    });
    return `/sign-in#code=${code}`;
  }

  /** A browser that shows its `formerKey` stays the device that it was. */
  async redeem(code: string, userAgent?: string, formerKey = ''): Promise<{ key: string; cookie: string }> {
    const { clock, tracker, store, demo } = this.#deps;
    const secrets = { key: newSecret(), cookie: newSecret() };
    if (this.#ofDevice(formerKey, 'browser').deviceId === undefined) this.#devices.checkRoom();
    const isValid = await tracker.commit(() => {
      const [now, found] = [clock.now(), store.keys.get(this.#boundToOwner(code), 'code')];
      // The demo has no command that makes another link, and nothing to protect.
      if (!found || (!demo && now > (found.expiresAt ?? 0))) return false;
      if (!demo) store.keys.remove(this.#boundToOwner(code));
      const deviceId = this.#ofDevice(formerKey, 'browser').deviceId ?? store.devices.add(nameFrom(userAgent), now);
      store.keys.removeSecretsOf(deviceId);
      const own = { createdAt: now, deviceId, expiresAt: null };
      store.keys.add({ ...own, hash: this.#boundToOwner(secrets.key), kind: 'browser' });
      store.keys.add({ ...own, hash: this.#boundToOwner(secrets.cookie), kind: 'cookie' });
      return true;
    });
    if (isValid) return secrets;
    const remedy = demo
      ? 'Open the link that the demo printed.'
      : `Run "${commandLine('open')}" for a new one, or "${commandLine('pair')}" for a phone.`;
    throw new HttpError(401, `This sign-in link has been used or has expired. ${remedy}`);
  }

  #ofDevice(secret: string, kind: 'browser' | 'cookie'): Identity {
    const deviceId = this.#deps.store.keys.get(this.#boundToOwner(secret), kind)?.deviceId ?? undefined;
    return { credential: deviceId === undefined ? undefined : kind, deviceId };
  }

  /** Replacing the owner's token thereby signs every browser out. */
  #boundToOwner(secret: string): string {
    return hashOf(`${this.#owner}:${secret}`);
  }
}

function tokenIn(file: string): string {
  try {
    const stored = readFileSync(file, 'utf8').trim();
    if (stored) return stored;
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
  }
  const token = newSecret();
  writeFileSync(file, token, { mode: 0o600 });
  return token;
}
