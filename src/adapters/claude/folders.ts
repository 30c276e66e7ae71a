// A user can have several Claude folders, each chosen by CLAUDE_CONFIG_DIR.

import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, pathsFor } from '../../config/paths.ts';
import { UserError } from '../../lib/errors.ts';
import { orAbsent, writeAtomically } from '../../lib/files.ts';
import { parseObject, textOf } from '../../lib/json.ts';
import type { SessionState } from '../../state/working-state.ts';
import { reportsTo } from '../hook-files/script.ts';
import { type ClaudePaths, claudePaths } from './paths.ts';

const MOST_FOLDERS = 100;

/** The folder that our own environment names, and every other that install-hooks has served. */
export class ClaudeFolders {
  readonly #env: Environment;
  readonly #file: string;
  /** Those that transcripts have led to, and that need no second look. */
  readonly #examined = new Set<string>();

  constructor(env: Environment) {
    this.#env = env;
    this.#file = join(pathsFor(env).home, 'claude-folders.json');
  }

  /** Our own comes first. One that is reached by two paths is there once. */
  all(): ClaudePaths[] {
    const folders = [claudePaths(this.#env).claude, ...this.#served()];
    const real = folders.map((folder) => (folders.length > 1 && orAbsent(() => realpathSync(folder))) || folder);
    return folders
      .filter((_, index) => real.indexOf(real[index] ?? '') === index)
      .map((folder) => claudePaths({ ...this.#env, CLAUDE_CONFIG_DIR: folder }));
  }

  /** The one that has a session's transcript, or else our own. */
  of({ attributes }: SessionState): ClaudePaths {
    const folder = folderOfTranscript(attributes.transcriptPath);
    return this.all().find(({ claude }) => claude === folder) ?? claudePaths(this.#env);
  }

  add(folder: string): void {
    const served = this.#served();
    if (served.includes(folder)) return;
    if (served.length >= MOST_FOLDERS)
      throw new UserError(
        `${this.#file} lists ${MOST_FOLDERS} folders, which is the limit. Take out those that are gone.`,
      );
    this.#save([...served, folder]);
  }

  remove(folder: string): void {
    if (this.#served().includes(folder)) this.#save(this.#served().filter((other) => other !== folder));
  }

  /** The first release kept no list, so its folders are found by their sessions. Gives whether this one's is new to us. */
  learnFrom({ attributes }: SessionState): boolean {
    const folder = folderOfTranscript(attributes.transcriptPath);
    if (!folder || this.#examined.has(folder)) return false;
    if (this.#examined.size > MOST_FOLDERS) this.#examined.clear();
    this.#examined.add(folder);
    const paths = claudePaths({ ...this.#env, CLAUDE_CONFIG_DIR: folder });
    if (folder === claudePaths(this.#env).claude || !reportsTo(paths)) return false;
    this.add(folder);
    return true;
  }

  #served(): string[] {
    const folders = parseObject(orAbsent(() => readFileSync(this.#file, 'utf8')) ?? '')?.folders;
    return Array.isArray(folders) ? folders.flatMap((folder) => textOf(folder) ?? []) : [];
  }

  #save(folders: string[]): void {
    writeAtomically(this.#file, `${JSON.stringify({ folders }, null, 2)}\n`, 0o600);
  }
}

export const folderOfTranscript = (path = ''): string | undefined =>
  /^(\/.+)\/projects\/[^/]+\/[^/]+\.jsonl$/.exec(path)?.[1];
