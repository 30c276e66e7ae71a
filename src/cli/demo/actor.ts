import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { App } from '../../app.ts';
import type { Ignored } from '../../hooks/receiver.ts';
import { type JsonObject, textOf } from '../../lib/json.ts';
import type { OwnChange } from '../../tracker/change.ts';
import { inRotation, type Role } from './cast.ts';
import { awaitAnswer, type Decision } from './hold.ts';
import type { Step, Turn } from './script.ts';
import { SampleSession } from './session.ts';
import { CHORES } from './turns.ts';

export interface Stage {
  parts: App['parts'];
  /** Ends the play. */
  signal: AbortSignal;
}

// The most that a past turn takes, with the rest after it.
const LONGEST_CHORE_MS = 12 * 60_000;
const LONGEST_TURN_MS = 20 * 60_000;

/**
 * Plays one session from the time `at`. While that time lies in the past it waits for nothing, not even a commit,
 * so a session of last week is stored whole before the silence after any of its events could time it out.
 */
export class Actor {
  readonly session: SampleSession;
  /** Resolves when the play has first reached the present. */
  readonly present: Promise<void>;
  readonly #stage: Stage;
  readonly #role: Role;
  #arrive = (): void => {};
  #at: number;
  #turnId: string | undefined;
  #isRehearsing = false;

  constructor(stage: Stage, role: Role, at: number) {
    this.#stage = stage;
    this.#role = role;
    this.#at = at;
    this.session = new SampleSession(stage.parts, role);
    this.present = new Promise((resolve) => {
      this.#arrive = resolve;
    });
    this.#send('SessionStart', { source: 'startup', session_title: role.title });
  }

  /** Plays past turns, with a made-up user who answers, and stops short of `until`. */
  async rehearse(until: number): Promise<void> {
    const turns = [...CHORES, ...(this.#role.turn.error ? [] : [this.#role.turn])];
    this.#isRehearsing = true;
    for (let index = Math.floor(between(0, turns.length)); this.#at < until - LONGEST_CHORE_MS; index++) {
      // It ends on a chore, so that its own turn does not come twice in a row.
      const hasTime = this.#at < until - LONGEST_TURN_MS - LONGEST_CHORE_MS;
      await this.#turn(inRotation(hasTime ? turns : CHORES, index));
      this.#at += between(60_000, 400_000);
    }
    this.#isRehearsing = false;
    this.#at = Math.max(this.#at, until);
  }

  async leave(): Promise<void> {
    await this.#send('SessionEnd', { reason: 'prompt_input_exit' });
  }

  /** Goes on until the stage's signal, and then rejects. */
  async perform(): Promise<never> {
    const { turn, restSeconds } = this.#role;
    if (turn.fillsContext) this.session.fill(this.#at);
    for (let index = 0; ; index++) {
      await this.#turn(index % 2 === 0 ? turn : inRotation(CHORES, index));
      await this.#pass(restSeconds);
    }
  }

  async #turn({ prompt, steps, reply, error }: Turn): Promise<void> {
    await this.#pass(1);
    this.#turnId = randomUUID();
    this.#send('UserPromptSubmit', { prompt });
    if (this.session.isFull) await this.#compact();
    let allowed = true;
    for (const step of steps) allowed &&= await this.#call(step, {});
    await this.#think();
    const message = allowed ? reply : 'Understood. I have stopped there.';
    this.#send(error ? 'StopFailure' : 'Stop', { last_assistant_message: message, error });
  }

  /** False if the user turned it down. */
  async #call(step: Step, agent: JsonObject): Promise<boolean> {
    const { tool, seconds, error, subagent } = step;
    const path = textOf(step.input.file_path);
    const input = path ? { ...step.input, file_path: `${this.session.cwd}/${path}` } : step.input;
    const call = { ...agent, tool_name: tool, tool_input: input, tool_use_id: `toolu_${randomUUID()}` };
    await this.#think();
    this.#send('PreToolUse', call);
    const decision: Decision = step.asks ? await this.#ask(tool, input) : { allowed: true };
    if (!decision.allowed) {
      this.#send('PostToolBatch', { tool_calls: [{ ...call, tool_response: decision.message }] });
      return false;
    }
    const startedAt = this.#at;
    const response = subagent ? await this.#delegate(subagent) : step.response;
    await this.#pass(seconds * between(0.8, 1.3));
    const ended = { ...call, tool_input: decision.input ?? input, duration_ms: Math.round(this.#at - startedAt) };
    if (error) this.#send('PostToolUseFailure', { ...ended, error });
    else this.#send('PostToolUse', { ...ended, tool_response: response ?? decision.input ?? {} });
    return true;
  }

  async #delegate({ type, steps, report }: NonNullable<Step['subagent']>): Promise<JsonObject> {
    const agent = { agent_id: randomUUID().slice(-12), agent_type: type };
    this.#send('SubagentStart', agent);
    for (const step of steps) await this.#call(step, agent);
    this.#send('SubagentStop', { ...agent, last_assistant_message: report });
    return { status: 'completed', agentId: agent.agent_id, agentType: type, content: [{ type: 'text', text: report }] };
  }

  async #ask(tool: string, input: JsonObject): Promise<Decision> {
    const rules = [{ toolName: tool, ruleContent: input.command }];
    const suggestions = input.command ? [{ type: 'addRules', rules, behavior: 'allow', destination: 'session' }] : [];
    const request = { tool_name: tool, tool_input: input, permission_suggestions: suggestions };
    const sent = this.#send('PermissionRequest', request);
    if (this.#isRehearsing) {
      await this.#pass(between(20, 420));
      return { allowed: true };
    }
    const answer = awaitAnswer(this.#stage.parts, await sent);
    this.#arrive();
    const decision = await answer;
    this.#stage.signal.throwIfAborted();
    this.#at = this.#stage.parts.clock.now();
    return decision;
  }

  async #compact(): Promise<void> {
    this.#send('PreCompact', { trigger: 'auto' });
    await this.#pass(3);
    this.session.compact();
    const { context, runInBackground } = this.#stage.parts;
    const started = this.#send('SessionStart', { source: 'compact' });
    runInBackground(started.then((hook) => ('ignored' in hook ? undefined : context.answer(hook))));
    this.#send('PostCompact', { trigger: 'auto' });
  }

  async #think(): Promise<void> {
    await this.#pass(this.#isRehearsing ? between(10, 45) : between(2, 4));
    this.session.reply(this.#at - 100, Math.round(between(1500, 6500)));
  }

  async #pass(seconds: number): Promise<void> {
    const { parts, signal } = this.#stage;
    this.#at += seconds * 1000;
    const ahead = this.#at - parts.clock.now();
    if (ahead <= 0) return;
    this.#arrive();
    await sleep(ahead, undefined, { signal });
  }

  #send(name: string, fields: JsonObject): Promise<OwnChange | Ignored> {
    const sent = this.session.hook(name, ++this.#at, { prompt_id: this.#turnId, ...fields });
    this.#stage.parts.runInBackground(sent);
    return sent;
  }
}

const between = (least: number, most: number): number => least + Math.random() * (most - least);
