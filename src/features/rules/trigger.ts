// Whether a rule's `when` is met. A trigger is either a moment, such as an event, or something that lasts.

import type { Services } from '../../adapters/adapters.ts';
import type { When } from '../../config/rules.ts';
import { textOf } from '../../lib/json.ts';
import { needOf } from '../../state/board.ts';
import { callIn, type LoggedEvent, requestIn, standsForHook } from '../../state/event.ts';
import { isFuller } from '../../state/gauge.ts';
import { projectNames } from '../../state/project.ts';
import type { Session } from '../../state/session.ts';
import type { RequestView, SessionView } from '../../state/view-schema.ts';

type Deps = Pick<Services, 'machines' | 'present'>;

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
  readonly #deps: Deps;
  readonly #is: Record<
    'state' | 'need' | 'reason' | 'error' | 'outcome' | 'event' | 'project' | 'machine' | 'tool',
    Test
  >;

  constructor(when: When, deps: Deps) {
    this.when = when;
    this.#deps = deps;
    this.#is = {
      state: testFor(when.state),
      need: testFor(when.needs_you),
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
  matches(logged: LoggedEvent, session: Session | null): boolean {
    const { type, kind, project, machineId, sessionId } = logged;
    const tool = callIn(logged)?.tool ?? requestIn(logged)?.tool;

    // Anyone can post a hook under the name of one of our own events, but not of our kind.
    const fits =
      kind === 'headspace'
        ? this.#matchesOwn(logged)
        : this.when.event && standsForHook(logged) && this.#is.event(type) && this.#is.tool(tool);
    return Boolean(fits) && sessionId !== null && this.#isHere(session ? projectNames(session) : [project], machineId);
  }

  #matchesOwn({ type, data }: LoggedEvent): boolean {
    const { subagent, limit } = this.when;
    if (type === 'UsageLimit' && limit)
      return Number(data.percent_before) < limit && Number(data.percent_used) >= limit;
    return subagent !== undefined && type === 'SubagentResult' && this.#is.outcome(textOf(data.outcome));
  }

  /** Names the episode of the lasting trigger that a session is in, if it is in one. A new name is a new occasion. */
  episodeOf(session: Session | null | undefined): string | undefined {
    if (!session || !this.#isHere(projectNames(session), session.machineId)) return undefined;
    const { when } = this;
    const { state, since } = session.status;
    if (when.event) return state === 'waiting' ? WHILE_WAITING : undefined;
    const view = (): SessionView => this.#deps.present.view(session);
    if (when.zone) {
      const { context } = view();
      return state !== 'ended' && context?.window_known && !isFuller(when.zone, context.zone) ? 'zone' : undefined;
    }
    if (when.error || when.finished) {
      const turn = view().last_turn;
      const fits = when.error ? turn?.outcome === 'error' && this.#is.error(turn.error) : turn?.outcome === 'done';
      // It stays the same episode if the session then ends, as one run with -p does at once.
      return fits ? 'turn' : undefined;
    }
    // One wait can be reported under several request ids, by the registry and then by its hook. Only an answer ends it.
    if (this.isAboutWaitOf(session)) return this.request(view()) && `wait:${view().display.answered_at}`;
    if (this.isAboutNeedOf(session)) return `${needOf(session)}:${since}`;
    if (!when.state || !this.#is.state(state)) return undefined;
    return when.tool ? this.call(view())?.id : `${state}:${since}`;
  }

  isAboutWaitOf(session: Session): boolean {
    const { waiting_reason, state } = this.when;
    const fits = waiting_reason || (state && this.#is.state('waiting')) || this.isAboutNeedOf(session);
    return session.status.state === 'waiting' && Boolean(fits);
  }

  isAboutNeedOf(session: Session): boolean {
    const need = this.when.needs_you && needOf(session);
    return Boolean(need) && this.#is.need(need);
  }

  request({ requests }: SessionView): RequestView | undefined {
    return requests.find(({ reason, tool_name }) => this.#is.reason(reason) && this.#is.tool(tool_name));
  }

  call({ running_tools }: SessionView): SessionView['running_tools'][number] | undefined {
    return this.when.tool ? running_tools.find(({ name }) => this.#is.tool(name)) : undefined;
  }

  #isHere(projectNames: (string | null)[], machineId: string): boolean {
    // A name with a * in it must not match by the folders above the project's.
    const names = projectNames.filter(
      (name) => !name?.includes('/') || [this.when.project].flat().some((wanted) => wanted?.includes('/')),
    );
    return names.some(this.#is.project) && this.#is.machine(this.#deps.machines.labelOf(machineId));
  }
}
