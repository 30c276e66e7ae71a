// The one place that runs git. Starting a process holds up the server for some milliseconds, so callers ask sparingly.

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { HttpError } from './errors.ts';
import { findOnPath } from './executable.ts';
import { oneLine } from './text.ts';

type Variables = Record<string, string | undefined>;

export interface GitOptions {
  /** The exit codes that are an answer, and no failure. */
  allows?: number[];
  input?: string;
  env?: Variables;
  /** Where it runs, if not in the checkout. */
  folder?: string;
  /** Of input and output. With `latin1`, a file's name keeps its bytes whatever they are. */
  encoding?: 'utf8' | 'latin1';
  /** Output beyond this many bytes is left off. */
  most?: number;
}

export interface GitOutput {
  text: string;
  code: number;
  isCut: boolean;
}

const TIMEOUT_MS = 60_000;
const MOST_OUTPUT = 16 * 1024 * 1024;
const FORMAT_KEY = 'extensions.objectformat';

// A repository's own config can name each of these, and an agent can write that config.
const NO_PROGRAMS = [
  ['core.fsmonitor', 'false'],
  ['core.hooksPath', '/dev/null'],
  ['protocol.allow', 'never'],
  ['gc.auto', '0'],
  ['maintenance.auto', 'false'],
  ['diff.autoRefreshIndex', 'false'],
  ['core.splitIndex', 'false'],
  ['log.showSignature', 'false'],
];

/** git in one folder. Every failure is a 409 that quotes git. */
export class Git {
  readonly folder: string;
  /** The hash that names the repository's objects. */
  readonly objectFormat: string;
  readonly #env: Variables;

  /** This runs as the user's own git would, hooks and all. */
  constructor(folder: string, env: Variables, objectFormat = 'sha1') {
    this.folder = folder;
    this.objectFormat = objectFormat;
    this.#env = env;
  }

  /** A git for a checkout's top folder that takes no lock, fetches nothing and runs no program that a config names. */
  static async reading(folder: string, { PATH, HOME, XDG_CONFIG_HOME }: Variables): Promise<Git> {
    const env = {
      PATH,
      HOME,
      XDG_CONFIG_HOME,
      LC_ALL: 'C',
      GIT_OPTIONAL_LOCKS: '0',
      GIT_NO_LAZY_FETCH: '1',
      GIT_ALLOW_PROTOCOL: 'none',
      GIT_LITERAL_PATHSPECS: '1',
      // The config can move the work tree too.
      GIT_WORK_TREE: folder,
      GIT_CEILING_DIRECTORIES: dirname(folder),
    };
    const pattern = `^(filter\\..*\\.(clean|smudge|process|required)|merge\\..*\\.driver|${FORMAT_KEY})$`;
    const named = await new Git(folder, env).run(['config', '-z', '--get-regexp', pattern], {
      allows: [1],
    });
    const entries = fieldsOf(named.text).map((entry) => entry.split(/\n(.*)/s));
    if (entries.some(([key]) => key?.includes('\ufffd')))
      throw new HttpError(
        409,
        "This repository's config has a filter or driver whose name is not UTF-8, so it cannot be turned off.",
      );
    // A merge driver that is `false` reports a conflict, which is all that is known without running it.
    const turnedOff = ([key = '', value]: string[]): string[] => [
      key,
      key.endsWith('.driver') ? String(value === 'true') : key.endsWith('.required') ? 'false' : '',
    ];
    const [, format] = entries.find(([key]) => key === FORMAT_KEY) ?? [];
    const settings = [...NO_PROGRAMS, ...entries.filter(([key]) => key !== FORMAT_KEY).map(turnedOff)];
    const variables = settings.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]);
    return new Git(
      folder,
      { ...env, ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(settings.length) },
      format,
    );
  }

  async run(
    args: string[],
    { allows = [], input = '', env, folder = this.folder, encoding = 'utf8', most = MOST_OUTPUT }: GitOptions = {},
  ): Promise<GitOutput> {
    const git = findOnPath('git', this.#env.PATH);
    if (!git) throw new HttpError(409, "git is not on Headspace's PATH.");
    const result = await execa(git, ['-C', folder, ...args], {
      ...(input ? { input: Buffer.from(input, encoding) } : { stdin: 'ignore' }),
      env: { ...this.#env, ...env },
      extendEnv: false,
      reject: false,
      stripFinalNewline: false,
      encoding: 'buffer',
      timeout: TIMEOUT_MS,
      maxBuffer: most,
    } as const);
    const { exitCode: code = -1, isMaxBuffer: isCut } = result;
    if (!result.failed || isCut || allows.includes(code))
      return { text: Buffer.from(result.stdout).toString(encoding), code, isCut };
    const lines = Buffer.from(result.stderr ?? [])
      .toString()
      .trim()
      .split('\n');
    // A hook that fails speaks last, and with no prefix.
    const said = lines.findLast((line) => /^(fatal|error):/.test(line))?.replace(/^\w+: /, '') ?? lines.at(-1);
    const cause = result.timedOut ? 'it did not answer' : said || `exit code ${code}`;
    throw new HttpError(409, `git ${args[0]} failed: ${oneLine(cause, 400).replace(/\.$/, '')}.`);
  }

  /** Gives `work` a folder of its own, for what git would otherwise write into the repository. */
  static async withScratch<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
    const folder = await mkdtemp(join(tmpdir(), 'headspace-git-'));
    return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
  }

  /** One line of output, which is empty if git has no answer. */
  async ask(...args: string[]): Promise<string> {
    return (await this.run(args, { allows: [1] })).text.replace(/\n$/, '');
  }
}

/** The parts of what git prints with -z. */
export const fieldsOf = (text: string): string[] => text.split('\0').slice(0, -1);
