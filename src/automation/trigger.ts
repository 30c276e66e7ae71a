// Whether a rule's `when` is met. A trigger is either a moment, such as an event, or something that lasts.
import type { When } from '../config/rules.ts';
import type { Core } from '../core.ts';
import type { Entry } from '../events/entry.ts';
import { textOf } from '../json.ts';
import { lastOutcome, openCalls } from '../state/activity.ts';
import { projectOf } from '../state/board.ts';
import { gaugeOf, isFuller } from '../state/gauge.ts';
import type { Request, Session, ToolCall } from '../state/session.ts';
import { openRequests } from '../state/status.ts';
import { labelOf } from '../text.ts';

/** The episode of an `event` trigger. It fires nothing, but a notice of an event that told of a wait ends with it. */
export const WHILE_WAITING = 'waiting';

type Choices = string | true | (string | true)[] | undefined;
type Test = (value: string | null | undefined) => boolean;

/** An absent filter, or `true`, lets everything through. In a name, `*` stands for any text. */
function testFor(choices: Choices): Test {
  const names = [choices ?? true].flat();
  if (names.includes(true)) return () => true;
  const sources = names.map((name) =>
    String(name)
      .replace(/[^\w*]/g, '\\$&')
      .replace(/\*+/g, '.*'),
  );
  const pattern = new RegExp(`^(?:${sources.join('|')})$`);
  return (value) => pattern.test(value ?? '');
}

export class Trigger {
  readonly when: When;
  readonly #core: Pick<Core, 'machines' | 'config'>;
  readonly #is: Record<'state' | 'reason' | 'error' | 'outcome' | 'event' | 'project' | 'machine' | 'tool', Test>;

  constructor(when: When, core: Pick<Core, 'machines' | 'config'>) {
    this.when = when;
    this.#core = core;
    this.#is = {
      state: testFor(when.state),
      reason: testFor(when.waiting_reason),
      error: testFor(when.error),
      outcome: testFor(when.subagent),
      event: testFor(when.event),
      project: testFor(when.project),
      machine: testFor(when.machine),
      tool: testFor(when.tool),
    };
  }

  /** Whether an event is the moment that the rule is about. */
  matches({ type, source, data, project, machineId, sessionId }: Entry): boolean {
    const { event, subagent } = this.when;
    // Anyone can post a hook under the name of one of our own events, but not with our source.
    const fits =
      source === 'headspace'
        ? subagent && type === 'SubagentResult' && this.#is.outcome(textOf(data.outcome))
        : event && type !== 'StateChange' && this.#is.event(type) && this.#is.tool(labelOf(data.tool_name));
    return Boolean(fits) && sessionId !== null && this.#isHere(project, machineId);
  }

  /** Names the spell of the lasting trigger that a session is in, if it is in one. A new name is a new occasion. */
  episodeOf(session: Session | null | undefined): string | undefined {
    const episode = session ? this.#spellOf(session) : undefined;
    return session && episode && this.#isHere(projectOf(session), session.machineId) ? episode : undefined;
  }

  request(session: Session): Request | undefined {
    return openRequests(session).find(({ reason, tool }) => this.#is.reason(reason) && this.#is.tool(tool));
  }

  call(session: Session): ToolCall | undefined {
    return this.when.tool ? openCalls(session).find(({ tool }) => this.#is.tool(tool)) : undefined;
  }

  #spellOf(session: Session): string | undefined {
    const { when } = this;
    const { state, since } = session.status;
    if (when.event) return state === 'waiting' ? WHILE_WAITING : undefined;
    if (when.zone) {
      const gauge = gaugeOf(session, this.#core.config.context);
      return state !== 'ended' && gauge?.windowKnown && !isFuller(when.zone, gauge.zone) ? 'zone' : undefined;
    }
    if (when.error || when.finished) {
      const outcome = lastOutcome(session);
      const fits = when.error ? outcome?.kind === 'error' && this.#is.error(outcome.error) : outcome?.kind === 'done';
      // It stays the same episode if the session then ends, as one run with -p does at once.
      return fits ? 'turn' : undefined;
    }
    if (state === 'waiting' && (when.waiting_reason || (when.state && this.#is.state(state)))) {
      // One wait can be reported under several request ids, by the registry and then by its hook. Only an answer ends it.
      return this.request(session) && `wait:${session.answeredAt}`;
    }
    if (!when.state || !this.#is.state(state)) return undefined;
    return when.tool ? this.call(session)?.id : `${state}:${since}`;
  }

  #isHere(project: string | null, machineId: string): boolean {
    return this.#is.project(project) && this.#is.machine(this.#core.machines.labelOf(machineId));
  }
}

export const isWait = (episode: string): boolean => episode.startsWith('wait:');
