import { randomUUID } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Launch } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import { digest } from '../../lib/digest.ts';
import { HttpError } from '../../lib/errors.ts';
import { orAbsent, statOf } from '../../lib/files.ts';
import { maskCredentials, sanitize } from '../../lib/sanitize.ts';
import { oneLine } from '../../lib/text.ts';
import { waitUntil } from '../../lib/wait.ts';
import type { ActionOrigin } from '../../state/action.ts';
import type { Start, Worktree } from '../../state/notes.ts';
import type { Task } from '../../state/task.ts';
import type { SessionState } from '../../state/working-state.ts';
import { checkFolder, type Starter } from './starter.ts';
import { addWorktree, planWorktree, removeWorktree } from './worktrees.ts';

type Deps = Pick<Services, 'config' | 'env' | 'clock' | 'tracker' | 'machines' | 'runInBackground' | 'adapters'>;

export interface Started {
  agent_id: number;
  /** Null until a CLI that chooses the id has done so. */
  session_id: string | null;
}

/** One task, as it has been checked and placed. */
interface Plan {
  task: Task & { sessionId: string; permission_mode: string; cli: string };
  launch: Launch;
  start: Start;
  worktree?: Worktree;
  /** Where it is to run. */
  directory: string;
}

// The same task within this is a double click. One with an id of its own is known for longer.
const REPEAT_MS = 3000;
const KNOWN_MS = 600_000;
const MOST_KNOWN = 1000;
const APPEAR_MS = 30_000;

export class NewTasks {
  readonly #deps: Deps;
  readonly #starter: Starter;
  readonly #recent = new Map<string, { until: number; started: Promise<Started> }>();

  constructor(deps: Deps, starter: Starter) {
    this.#deps = deps;
    this.#starter = starter;
  }

  /** Resolves once the task has a card. What goes wrong after that is told there. */
  async start(task: Task, origin: ActionOrigin): Promise<Started> {
    const now = this.#deps.clock.now();
    const key = task.request_id ?? digest(Object.entries(task).sort());
    for (const [other, { until }] of this.#recent)
      if (until < now || this.#recent.size > MOST_KNOWN) this.#recent.delete(other);
    const known = this.#recent.get(key);
    if (known) return known.started;
    const plan = this.#plan(task);
    const started = this.#carryOut(plan).then((session) => this.#log(session, plan, origin));
    this.#recent.set(key, { until: now + (task.request_id ? KNOWN_MS : REPEAT_MS), started });
    return started;
  }

  #plan({ request_id: _id, prompt: given, ...asked }: Task): Plan {
    const { adapters, config, env, clock } = this.#deps;
    const { cli, launch } = asked.cli === undefined ? adapters.usual : adapters.of({ cli: asked.cli });
    const startable = adapters.all.flatMap((adapter) => (adapter.launch ? adapter.cli : []));
    if (!launch) throw new HttpError(400, `cli: expected ${startable.join(' or ')}, got "${cli}"`);
    const mode = launch.modes.find(({ name }, index) =>
      asked.permission_mode ? name === asked.permission_mode : index === 0,
    );
    if (!mode)
      throw new HttpError(400, `permission_mode: expected one of ${launch.modes.map(({ name }) => name).join(', ')}`);
    if (mode.skipsPermissions && !config.launch.allow_bypass)
      throw new HttpError(
        409,
        `permission_mode: ${mode.name} skips permissions, and needs the setting launch.allow_bypass`,
      );
    const prompt = given?.toWellFormed().replace(/\r\n?/g, '\n').trim() || undefined;
    this.#starter.check(prompt);

    const named = resolve(asked.cwd.replace(/^~/, () => env.HOME || homedir()));
    const cwd = orAbsent(() => realpathSync(named)) ?? named;
    const planned = asked.worktree && statOf(cwd) ? planWorktree(cwd, asked.worktree) : undefined;
    return {
      task: { ...asked, cwd, prompt, cli, permission_mode: mode.name, sessionId: randomUUID() },
      launch,
      start: {
        status: 'starting',
        detail: null,
        at: clock.now(),
        attach: null,
        prompt,
        task: asked,
        repository: planned?.repository,
      },
      worktree: planned?.worktree,
      directory: planned ? join(planned.worktree.path, planned.within) : cwd,
    };
  }

  /** A CLI that detaches chooses its session's id, so its card comes only with that. */
  async #carryOut(plan: Plan): Promise<SessionState> {
    const early = this.#starter.hasTerminal ? await this.#giveCard(plan) : undefined;
    const running = this.#run(plan, early).catch(async (error) => {
      const session = early ?? (await this.#giveCard(plan));
      await this.#starter.fail(session, error);
      return session;
    });
    this.#deps.runInBackground(running);
    return early ?? running;
  }

  async #run(plan: Plan, early: SessionState | undefined): Promise<SessionState> {
    const { task, launch, worktree } = plan;
    checkFolder(task.cwd);
    if (task.worktree && !worktree)
      throw new HttpError(409, `${task.cwd} is not in a git repository, so it can have no worktree.`);
    const around = { ...(await this.#starter.surroundings()), hasTerminal: early !== undefined };
    // A CLI that is missing is found out before anything is made.
    launch.start(task, around);
    if (worktree) await addWorktree(worktree, around.env);
    // Its name would be taken at the next try.
    const undo = async (): Promise<unknown> => worktree && removeWorktree(worktree, around.env).catch(() => undefined);
    let detached: Awaited<ReturnType<Starter['detach']>> | undefined;
    try {
      const invocation = launch.start(
        { ...task, cwd: statOf(plan.directory) ? plan.directory : (worktree?.path ?? task.cwd) },
        around,
      );
      let session = early;
      if (!session) {
        detached = await this.#starter.detach(launch, invocation, around);
        session = await this.#adopt(plan, detached);
      }
      if (worktree) await this.#deps.tracker.applyFacts(session, { kind: 'noted', notes: { worktree } });
      if (early) await this.#starter.inTerminal(session, invocation, around);
      this.#starter.watch(session, undo);
      return session;
    } catch (error) {
      if (!detached) await undo();
      throw error;
    }
  }

  async #adopt({ start }: Plan, { idPrefix, attach }: { idPrefix: string; attach: string }): Promise<SessionState> {
    const { tracker, machines, clock } = this.#deps;
    const find = (): SessionState | undefined =>
      tracker.states().find(({ id, machineId }) => machineId === machines.localId && id.startsWith(idPrefix));
    await waitUntil(clock, APPEAR_MS, () => find() !== undefined);
    const session = find();
    if (!session) throw new HttpError(409, `It was started, but has not reported. Look at it with "${attach}".`);
    await this.#starter.note(session, { ...start, attach });
    return session;
  }

  async #giveCard({ task, start, directory }: Plan): Promise<SessionState> {
    const { tracker, machines } = this.#deps;
    const { session } = await tracker.submit({
      ...{ cli: task.cli, machineId: machines.localId, sessionId: task.sessionId, at: start.at },
      ...{ source: 'process', delivery: 'live', trusted: true, attributes: { cwd: directory } },
      facts: [{ kind: 'noted', notes: { start } }],
    });
    return session as SessionState;
  }

  async #log(
    session: SessionState,
    { task: { sessionId: _id, ...task }, launch }: Plan,
    origin: ActionOrigin,
  ): Promise<Started> {
    const summary = `${oneLine(maskCredentials(`New task: ${task.prompt ?? task.cwd}`), 160)} (${origin})`;
    await this.#deps.tracker.record(
      { type: 'Action', summary, data: sanitize({ action: 'start', door: origin, ...task }) },
      session,
    );
    return { agent_id: session.cardId ?? 0, session_id: launch.namesItself ? null : session.id };
  }
}
