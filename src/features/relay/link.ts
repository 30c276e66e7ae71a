import type { Services } from '../../adapters/adapters.ts';
import { HttpError } from '../../lib/errors.ts';
import type { JsonObject } from '../../lib/json.ts';
import { oneLine } from '../../lib/text.ts';
import { waitUntil } from '../../lib/wait.ts';
import type { Action } from '../../state/action.ts';
import type { PatchQuestion } from '../../state/changes.ts';
import type { Session } from '../../state/session.ts';
import type { Task } from '../../state/task.ts';
import { idOnRelay } from './identity.ts';
import { type Act, type Cursor, noControl, type Result, type SessionName, type Welcome } from './protocol.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines'>;

// A relay starts no action that is older than the first, and the second leaves it time to finish.
const ACTION_LIFE_MS = 10_000;
const RESULT_WAIT_MS = 30_000;
const MOST_ACTIONS = 64;

// Through a broker, a result can come after the link that asked for it has been replaced.
let lastActionId = 0;

/** What is asked of a relay, less what each question has. */
type Question = Act extends infer One ? (One extends Act ? Omit<One, 'id' | 'expiresAt'> : never) : never;

/** A relay that can be reached, by either transport. */
interface Peer {
  relayId: string;
  /** Its own machine's id, on the hub and on the relay. */
  machineId: string;
  ownId: string;
  /** Names the database whose card numbers it sends. */
  cardsOf: string;
  allowControl: boolean;
  isFirstRelease: boolean;
  /** A time of ours, as the relay is to be told it. */
  timeFor(at: number): number;
  send(message: Welcome | Act | { type: 'away'; on: boolean }): void;
}

/** What a hub asks of one relay, for as long as that is connected. */
export class Link {
  readonly relayId: string;
  readonly #deps: Deps;
  readonly #peer: Peer;
  readonly #machineId: string;
  readonly #awaited = new Map<number, (result: Result | undefined) => void>();

  constructor(deps: Deps, peer: Peer) {
    this.relayId = peer.relayId;
    this.#deps = deps;
    this.#peer = peer;
    this.#machineId = peer.machineId;
  }

  /** The relay then sends its live sessions, and tells which of those that are live here it no longer has. */
  welcome(cursor: Cursor | null): void {
    const { tracker, clock } = this.#deps;
    const live = tracker
      .cards()
      .filter(({ machineId, status }) => status.state !== 'ended' && this.#serves(machineId))
      .map((session) => this.#nameOf(session));
    this.#peer.send({ type: 'welcome', now: clock.now(), cursor, live });
  }

  tellAway(on: boolean): void {
    if (this.#peer.allowControl) this.#peer.send({ type: 'away', on });
  }

  onResult(result: Result): void {
    this.#awaited.get(result.id)?.(result);
  }

  /** The relay's own machine, if a task can be started there. */
  get startsOn(): string | undefined {
    return this.#peer.allowControl && !this.#peer.isFirstRelease ? this.#machineId : undefined;
  }

  async perform(session: Session, action: Action): Promise<JsonObject> {
    // It would pass over `when`, and let the prompt wait without saying so.
    if (action.kind === 'prompt' && action.when === 'now') this.#expectNewer('sends a prompt only after the turn');
    if (action.kind === 'resume' || action.kind === 'end') this.#expectNewer(`cannot ${action.kind} a session`);
    return this.#withOurCard(await this.#ask({ type: 'act', session: this.#nameOf(session), action: { ...action } }));
  }

  async startTask(task: Task): Promise<JsonObject> {
    this.#expectNewer('cannot start a session');
    return this.#withOurCard(await this.#ask({ type: 'start', task }));
  }

  async read(session: Session, what: { uncommittedOnly: boolean } | { patch: PatchQuestion }): Promise<JsonObject> {
    this.#expectNewer('cannot show changes');
    return this.#ask({ type: 'read', session: this.#nameOf(session), ...what });
  }

  /** The card here that stands for one of the relay's. */
  cardFor(theirs: number): number | undefined {
    return this.#deps.store.relay.cardFor(this.#peer.cardsOf, theirs);
  }

  #nameOf({ machineId, id }: Session): SessionName {
    return { machineId: machineId === this.#machineId ? this.#peer.ownId : idOnRelay(machineId).machineId, id };
  }

  #expectNewer(lack: string): void {
    const machine = this.#deps.machines.labelOf(this.#machineId);
    if (this.#peer.isFirstRelease) throw new HttpError(409, `${machine} runs an older Headspace, which ${lack}.`);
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
    if (!this.#peer.allowControl) throw new HttpError(409, noControl(machine));
    if (this.#awaited.size >= MOST_ACTIONS) throw new HttpError(409, `${machine} has too many actions under way.`);
    const actionId = ++lastActionId;
    this.#peer.send({ ...what, id: actionId, expiresAt: this.#peer.timeFor(clock.now() + ACTION_LIFE_MS) });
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
    return machineId.startsWith(`${this.relayId}.`);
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
