import { hash, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import type { Services } from '../../adapters/adapters.ts';
import { commandLine } from '../../config/command-line.ts';
import { codeOf, HttpError } from '../../lib/errors.ts';

type Deps = Pick<Services, 'paths' | 'clock' | 'store' | 'tracker' | 'demo'>;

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
  async signInPath(): Promise<string> {
    const { clock, tracker, store } = this.#deps;
    const code = newSecret();
    await tracker.commit(() => {
      store.keys.trimCodes(CODES_KEPT - 1);
      store.keys.add(this.#boundToOwner(code), 'code', clock.now());
    });
    return `/sign-in#code=${code}`;
  }

  async redeem(code: string): Promise<{ key: string; cookie: string }> {
    const { clock, tracker, store, demo } = this.#deps;
    const secrets = { key: newSecret(), cookie: newSecret() };
    const isValid = await tracker.commit(() => {
      if (!store.keys.has(this.#boundToOwner(code), 'code', demo ? 0 : clock.now() - CODE_LIFETIME_MS)) return false;
      // The demo has no command that makes another link, and nothing to protect.
      if (!demo) store.keys.remove(this.#boundToOwner(code));
      store.keys.add(this.#boundToOwner(secrets.key), 'browser', clock.now());
      store.keys.add(this.#boundToOwner(secrets.cookie), 'cookie', clock.now());
      return true;
    });
    if (isValid) return secrets;
    const remedy = demo ? 'Open the link that the demo printed.' : `Run "${commandLine('open')}" for a new one.`;
    throw new HttpError(401, `This sign-in link has been used or has expired. ${remedy}`);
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
