import type { WebSocket } from 'ws';
import type { Services } from '../../adapters/adapters.ts';
import { HttpError } from '../../lib/errors.ts';
import type { JsonObject } from '../../lib/json.ts';
import { oneLine } from '../../lib/text.ts';
import { waitUntil } from '../../lib/wait.ts';
import type { Action } from '../../state/action.ts';
import type { PatchQuestion } from '../../state/changes.ts';
import type { Session } from '../../state/session.ts';
import type { Task } from '../../state/task.ts';
import { idOnHub, idOnRelay, relayIdOf } from './identity.ts';
import { Intake } from './intake.ts';
import { type Act, type Hello, type ItemReader, noControl, type Result, read, send } from './protocol.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines' | 'problems' | 'adapters'>;

// A relay starts no action that is older than the first, and the second leaves it time to finish.
const ACTION_LIFE_MS = 10_000;
const RESULT_WAIT_MS = 30_000;
const MOST_ACTIONS = 64;

/** What is asked of a relay, less what each question has. */
type Question = Act extends infer One ? (One extends Act ? Omit<One, 'id' | 'expiresAt'> : never) : never;

/** A hub's side of one relay's connection. */
export class Link {
  readonly relayId: string;
  readonly #deps: Deps;
  readonly #socket: WebSocket;
  readonly #machineId: string;
  readonly #allowsControl: boolean;
  readonly #isFirstRelease: boolean;
  readonly #intake: Intake;
  readonly #awaited = new Map<number, (result: Result | undefined) => void>();
  #lastActionId = 0;
  /** A batch is unacknowledged. Were the next taken after one that failed, the cursor would pass over its events. */
  #taking = false;

  constructor(deps: Deps, socket: WebSocket, { identity, machine, allowControl, protocol }: Hello, items: ItemReader) {
    this.#isFirstRelease = protocol === 1;
    this.relayId = relayIdOf(identity);
    this.#deps = deps;
    this.#socket = socket;
    this.#machineId = idOnHub(this.relayId, machine.id);
    this.#allowsControl = allowControl;
    this.#intake = new Intake(deps, this.relayId, this.#machineId, items);
  }

  welcome(): void {
    const { tracker, clock } = this.#deps;
    const live = tracker
      .cards()
      .filter(({ machineId, status }) => this.#serves(machineId) && status.state !== 'ended')
      .map(({ machineId, id }) => ({ machineId: idOnRelay(machineId).machineId, id }));
    send(this.#socket, { type: 'welcome', now: clock.now(), cursor: this.#intake.cursor(), live });
  }

  tellAway(on: boolean): void {
    if (this.#allowsControl) send(this.#socket, { type: 'away', on });
  }

  async onMessage(message: JsonObject): Promise<void> {
    if (message.type === 'batch') {
      if (this.#taking) throw new HttpError(400, 'batch: expected none before the last one is acknowledged');
      this.#taking = true;
      await this.#intake.take(read.batch(message));
      this.#taking = false;
      send(this.#socket, { type: 'ack', now: this.#deps.clock.now() });
    } else if (message.type === 'result') {
      const result = read.result(message);
      this.#awaited.get(result.id)?.(result);
    }
  }

  /** The relay's own machine, if a task can be started there. */
  get startsOn(): string | undefined {
    return this.#allowsControl && !this.#isFirstRelease ? this.#machineId : undefined;
  }

  async perform({ machineId, id }: Session, action: Action): Promise<JsonObject> {
    // It would pass over `when`, and let the prompt wait without saying so.
    if (action.kind === 'prompt' && action.when === 'now') this.#expectNewer('sends a prompt only after the turn');
    if (action.kind === 'resume' || action.kind === 'end') this.#expectNewer(`cannot ${action.kind} a session`);
    const session = { machineId: idOnRelay(machineId).machineId, id };
    return this.#withOurCard(await this.#ask({ type: 'act', session, action: { ...action } }));
  }

  async startTask(task: Task): Promise<JsonObject> {
    this.#expectNewer('cannot start a session');
    return this.#withOurCard(await this.#ask({ type: 'start', task }));
  }

  async read(
    { machineId, id }: Session,
    what: { uncommittedOnly: boolean } | { patch: PatchQuestion },
  ): Promise<JsonObject> {
    this.#expectNewer('cannot show changes');
    return this.#ask({ type: 'read', session: { machineId: idOnRelay(machineId).machineId, id }, ...what });
  }

  /** The card here that stands for one of the relay's. */
  cardFor(theirs: number): number | undefined {
    return this.#deps.store.relay.cardFor(this.relayId, theirs);
  }

  #expectNewer(lack: string): void {
    const machine = this.#deps.machines.labelOf(this.#machineId);
    if (this.#isFirstRelease) throw new HttpError(409, `${machine} runs an older Headspace, which ${lack}.`);
  }

  /** A card has another number here, which a new one gets with the relay's next batch. */
  async #withOurCard(fields: JsonObject): Promise<JsonObject> {
    const { agent_id: theirs } = fields;
    if (typeof theirs !== 'number') return fields;
    const ours = (): number | undefined => this.cardFor(theirs);
    await waitUntil(this.#deps.clock, ACTION_LIFE_MS, () => ours() !== undefined);
    return { ...fields, agent_id: ours() ?? null };
  }

  async #ask(what: Question): Promise<JsonObject> {
    const { clock, machines } = this.#deps;
    const machine = machines.labelOf(this.#machineId);
    if (!this.#allowsControl) throw new HttpError(409, noControl(machine));
    if (this.#awaited.size >= MOST_ACTIONS) throw new HttpError(409, `${machine} has too many actions under way.`);
    const actionId = ++this.#lastActionId;
    send(this.#socket, { ...what, id: actionId, expiresAt: clock.now() + ACTION_LIFE_MS });
    const result = await this.#resultOf(actionId);
    if (!result) throw new HttpError(504, `${machine} did not reply, so the action may or may not have been done.`);
    if (result.refusal) throw new HttpError(result.refusal.status, oneLine(result.refusal.message, 1000));
    return result.fields ?? {};
  }

  closed(): void {
    const { machines } = this.#deps;
    for (const settle of this.#awaited.values()) settle(undefined);
    for (const { id } of machines.all()) if (this.#serves(id)) machines.markOffline(id);
  }

  #serves(machineId: string): boolean {
    return idOnRelay(machineId).relayId === this.relayId;
  }

  #resultOf(actionId: number): Promise<Result | undefined> {
    return new Promise((resolve) => {
      const settle = (result?: Result): void => {
        cancel();
        this.#awaited.delete(actionId);
        resolve(result);
      };
      const cancel = this.#deps.clock.after(RESULT_WAIT_MS, settle);
      this.#awaited.set(actionId, settle);
    });
  }
}
