import { hash, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import type { Services } from '../../adapters/adapters.ts';
import { codeOf, HttpError } from '../../lib/errors.ts';

type Deps = Pick<Services, 'paths' | 'clock' | 'store' | 'tracker'>;

/** `owner` and `browser` may act. `cookie` may only read, and `ingest` only report. */
export type Credential = 'owner' | 'browser' | 'cookie' | 'ingest';

const CODE_LIFETIME_MS = 24 * 3_600_000;
const CODES_KEPT = 20;

const newSecret = (): string => randomBytes(32).toString('base64url');
// Secrets are compared by their hashes, so the time that a comparison takes tells nothing about them.
const hashOf = (secret: string): string => hash('sha256', secret);

export class Credentials {
  readonly #deps: Deps;
  readonly #owner: string;
  readonly #ingest: string;
  /** Sign-in codes by hash, each with its expiry. */
  readonly #codes = new Map<string, number>();

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#owner = hashOf(tokenIn(deps.paths.token));
    this.#ingest = hashOf(tokenIn(deps.paths.ingestToken));
  }

  ofBearer(token: string): Credential | undefined {
    const given = hashOf(token);
    if (given === this.#owner) return 'owner';
    if (given === this.#ingest) return 'ingest';
    return this.#deps.store.keys.has(this.#boundToOwner(token), 'browser') ? 'browser' : undefined;
  }

  ofCookie(value: string): Credential | undefined {
    return this.#deps.store.keys.has(this.#boundToOwner(value), 'cookie') ? 'cookie' : undefined;
  }

  /** The path of a link that signs one browser in, once. The code is in the fragment, which reaches no log. */
  signInPath(): string {
    const code = newSecret();
    this.#codes.set(hashOf(code), this.#deps.clock.now() + CODE_LIFETIME_MS);
    for (const oldest of [...this.#codes.keys()].slice(0, -CODES_KEPT)) this.#codes.delete(oldest);
    return `/sign-in#code=${code}`;
  }

  async redeem(code: string): Promise<{ key: string; cookie: string }> {
    const { clock, tracker, store } = this.#deps;
    const expiry = this.#codes.get(hashOf(code)) ?? 0;
    this.#codes.delete(hashOf(code));
    if (expiry < clock.now())
      throw new HttpError(401, 'This sign-in link has been used or has expired. Run "headspace open" for a new one.');
    const secrets = { key: newSecret(), cookie: newSecret() };
    await tracker.commit(() => {
      store.keys.add(this.#boundToOwner(secrets.key), 'browser', clock.now());
      store.keys.add(this.#boundToOwner(secrets.cookie), 'cookie', clock.now());
    });
    return secrets;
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
