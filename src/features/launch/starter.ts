import { randomBytes } from 'node:crypto';
import { execa } from 'execa';
import type { Invocation, Launch, Surroundings } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { findOnPath } from '../../lib/executable.ts';
import { statOf } from '../../lib/files.ts';
import { maskCredentials } from '../../lib/sanitize.ts';
import { shellWord } from '../../lib/shell.ts';
import { oneLine } from '../../lib/text.ts';
import { openSession } from '../../lib/tmux.ts';
import { waitUntil } from '../../lib/wait.ts';
import { isStarting } from '../../state/board.ts';
import type { Fact } from '../../state/facts.ts';
import type { Start } from '../../state/notes.ts';
import { projectOf } from '../../state/project.ts';
import { isLive, type SessionName } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import { loginEnvironment } from './login-env.ts';
import { lastWords, untilBegun } from './start-watch.ts';

type Deps = Pick<Services, 'env' | 'demo' | 'clock' | 'tracker' | 'runInBackground' | 'adapters'>;

const MOST_STARTS = 50;
// Linux takes no longer argument.
const LONGEST_PROMPT_BYTES = 130_000;
const TURN_MS = 60_000;
const DETACH_MS = 60_000;

export function checkFolder(folder: string): void {
  const stats = statOf(folder);
  if (!stats?.isDirectory())
    throw new HttpError(409, stats ? `${folder} is not a folder.` : `The folder ${folder} does not exist.`);
}

/** Runs a CLI so that it outlives Headspace, and notes on the session what becomes of that. */
export class Starter {
  readonly #deps: Deps;
  readonly #loginEnv: () => Promise<Record<string, string>>;
  /** By CLI and directory, the session that is starting there, where only one may. */
  readonly #awaited = new Map<string, SessionName>();
  #isStopped = false;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#loginEnv = loginEnvironment(deps.env);
  }

  get hasTerminal(): boolean {
    return findOnPath('tmux', this.#deps.env.PATH) !== undefined;
  }

  get isStopped(): boolean {
    return this.#isStopped;
  }

  stop(): void {
    this.#isStopped = true;
  }

  /** Throws if no more can be started now, or none with this prompt. */
  check(prompt = ''): void {
    if (this.#deps.demo) throw new HttpError(409, 'The demo starts no sessions.');
    if (Buffer.byteLength(prompt) > LONGEST_PROMPT_BYTES)
      throw new HttpError(400, `prompt: expected at most ${LONGEST_PROMPT_BYTES} bytes, since it becomes an argument`);
    if (this.#deps.tracker.states().filter(isStarting).length >= MOST_STARTS)
      throw new HttpError(409, `${MOST_STARTS} sessions are still starting, which is the limit.`);
  }

  async surroundings(): Promise<Surroundings> {
    return { env: await this.#loginEnv(), hasTerminal: this.hasTerminal };
  }

  /** Resolves to what the command has printed. */
  async runToEnd(invocation: Invocation, around: Surroundings): Promise<string> {
    const [program = '', ...args] = invocation.command;
    const options = {
      cwd: invocation.directory,
      env: environmentOf(invocation, around),
      extendEnv: false,
      detached: true,
    };
    const ran = await execa(program, args, {
      ...options,
      stdin: 'ignore',
      all: true,
      timeout: DETACH_MS,
      reject: false,
    });
    if (ran.failed)
      throw new HttpError(
        409,
        lastWords(ran.all ?? '') || `It ended with ${ran.code ?? ran.signal ?? `exit code ${ran.exitCode}`}.`,
      );
    return ran.all;
  }

  async detach(
    launch: Launch,
    invocation: Invocation,
    around: Surroundings,
  ): Promise<{ idPrefix: string; attach: string }> {
    const output = await this.runToEnd(invocation, around);
    const started = launch.supervisor?.started(output);
    if (!started) throw new HttpError(409, `It named no session: ${lastWords(output)}`);
    return started;
  }

  async inTerminal(session: SessionState, invocation: Invocation, around: Surroundings): Promise<void> {
    const name = `${
      projectOf(session)
        .replace(/[^\w]+/g, '-')
        .replace(/^-|-$/g, '')
        .slice(0, 30) || 'task'
    }-${randomBytes(2).toString('hex')}`;
    const { env } = this.#deps;
    // A tmux server that runs already adds variables of its own.
    const unset = Object.entries(invocation.env ?? {}).flatMap(([variable, value]) =>
      value === undefined ? ['-u', variable] : [],
    );
    const command = [...(unset.length > 0 ? ['/usr/bin/env', ...unset] : []), ...invocation.command];
    const run = { ...invocation, command, env: environmentOf(invocation, around) };
    const origin = { ...run, args: invocation.command, isSplitAtSpaces: false };
    const launch = this.#deps.adapters.need(session, 'launch');
    const awaitsId = launch.namesItself && this.#deps.tracker.state(session)?.notes.start?.task !== undefined;
    const place = `${this.#deps.tracker.state(session)?.cli} ${invocation.directory}`;
    if (
      (awaitsId || launch.startsAlone) &&
      !(await waitUntil(this.#deps.clock, TURN_MS, () => this.#takesTurn(session, place)))
    )
      throw new HttpError(409, 'Another session is still starting in this folder. Try again when it has.');
    await this.note(session, { record: launch.record(origin), awaitsId });
    const pane = await openSession(env.PATH, name, run, around.env);
    const isUsual = /^(\/private)?\/tmp\/tmux-\d+\/default$/.test(pane.socket);
    await this.note(session, {
      pane,
      attach: `tmux${isUsual ? '' : ` -S ${shellWord(pane.socket)}`} attach -t ${name}`,
    });
  }

  /** Two tasks that await their ids in one directory could not be told apart. */
  #takesTurn(session: SessionName, place: string): boolean {
    for (const [folder, other] of this.#awaited)
      if (!['starting', 'asking'].includes(this.#deps.tracker.state(other)?.notes.start?.status ?? ''))
        this.#awaited.delete(folder);
    return (this.#awaited.get(place)?.id ?? session.id) === session.id && Boolean(this.#awaited.set(place, session));
  }

  /** The session, or the one that has taken its place under an id of the CLI's own. */
  latest(name: SessionName): SessionState | undefined {
    const { tracker } = this.#deps;
    const own = tracker.state(name);
    const holder = own && !own.notes.start && tracker.card(own.cardId ?? 0);
    return holder ? tracker.state(holder) : own;
  }

  /** Changes what is noted of the session's start. */
  async note(name: SessionName, change: Partial<Start>, ...more: Fact[]): Promise<void> {
    const session = this.#deps.tracker.state(name);
    const start: Start = {
      status: 'starting',
      detail: null,
      at: this.#deps.clock.now(),
      attach: null,
      ...session?.notes.start,
      ...change,
    };
    if (session) await this.#deps.tracker.applyFacts(session, { kind: 'noted', notes: { start } }, ...more);
  }

  async fail(name: SessionName, error: unknown): Promise<void> {
    const session = this.#deps.tracker.state(name);
    const ends: Fact[] = isLive(session) ? [{ kind: 'ended', reason: 'start_failed' }] : [];
    const failed = {
      status: 'failed',
      detail: oneLine(maskCredentials(messageOf(error)), 600),
      at: this.#deps.clock.now(),
      pane: undefined,
    } as const;
    await this.note(name, failed, ...ends);
  }

  /** `whenFailed` undoes what was prepared for it. Only a pane shows for sure that it no longer runs. */
  watch(name: SessionName, whenFailed?: () => Promise<unknown>): void {
    const watched = untilBegun(this.#deps, this, name).catch(async (error) => {
      if (this.#isStopped) return;
      if (this.latest(name)?.notes.start?.pane) await whenFailed?.();
      await this.fail(this.latest(name) ?? name, error);
    });
    this.#deps.runInBackground(watched);
  }
}

function environmentOf({ env = {} }: Invocation, around: Surroundings): Record<string, string> {
  const variables = Object.entries({ ...around.env, ...env });
  return Object.fromEntries(variables.filter((entry): entry is [string, string] => entry[1] !== undefined));
}
