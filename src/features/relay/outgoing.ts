// From a relay's store to the batches that it sends.

import type { Services } from '../../adapters/adapters.ts';
import { refusing } from '../../state/action.ts';
import { deliveryAt } from '../../state/event.ts';
import { isLive, isRelayed, type Session, sessionKey } from '../../state/session.ts';
import { withoutSource } from '../../state/view.ts';
import type { SessionView } from '../../state/view-schema.ts';
import { pack } from '../../store/packed-facts.ts';
import type { Change } from '../../tracker/change.ts';
import {
  type Batch,
  type Cursor,
  type EventItem,
  MOST_EVENTS,
  MOST_SESSIONS,
  noControl,
  type SessionItem,
  type SessionName,
} from './protocol.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'store' | 'tracker' | 'machines' | 'present'>;

/** What a card's next update is worth to the hub's rules. */
type News = Pick<Change, 'delivery' | 'trusted'> & { at: number };

const MB = 1024 * 1024;
// Sessions and events each stop once they have passed this, so neither can starve the other.
const BUDGET_BYTES = MB;
const LARGEST_ITEM_BYTES = 8 * MB;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));
const tooLarge = (bytes: number): { cut: string } => ({
  cut: `${Math.round(bytes / MB)} MB is too much to relay. The machine that it came from has all of it.`,
});

/** The store is the queue, so an outage of any length takes no memory. */
export class Outgoing {
  readonly #deps: Deps;
  readonly #newsByCard = new Map<number, News>();
  /** Sessions to send before any others, so that the hub's cards are right before the backlog has come. */
  #first: SessionName[] = [];
  /** The rows of usage that this connection has sent of each live session, as JSON. A long session has hundreds. */
  readonly #sentUsage = new Map<string, Set<string>>();
  #introduced = false;
  /** Events wait for the sessions up to this revision, so that the hub knows the cards that they speak of. */
  #revisionAtBegin = 0;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Changes to a card are sent as one, which is as fresh as their last change of state, and trusted if all are. */
  note({ session, previous, delivery, trusted }: Change): void {
    if (session?.cardId == null || session === previous || isRelayed(session)) return;
    const { state, reason } = session.status;
    const moved = state !== previous?.status.state || reason !== previous.status.reason;
    const unsent = this.#newsByCard.get(session.cardId);
    const timing = unsent && !moved ? unsent : { delivery, at: this.#deps.clock.now() };
    this.#newsByCard.set(session.cardId, { ...timing, trusted: trusted && (unsent?.trusted ?? true) });
  }

  /** Begins a connection to a hub that shows these sessions as live. */
  begin(liveOnHub: SessionName[]): void {
    const live = this.#deps.tracker.states().filter(isLive);
    const others = liveOnHub.filter(
      (name) => !live.some(({ machineId, id }) => machineId === name.machineId && id === name.id),
    );
    this.#first = [...others, ...live];
    this.#introduced = false;
    this.#sentUsage.clear();
    this.#revisionAtBegin = this.#deps.store.sessions.lastRevision;
  }

  next(from: Cursor): Batch {
    const cursor = { ...from };
    const { sessions, gone } = this.#sessions(cursor);
    const [unsent] = this.#deps.store.sessions.savedAfter(cursor.revision, 1);
    const events = unsent && unsent.revision <= this.#revisionAtBegin ? [] : this.#events(cursor);
    for (const { session, onCard } of sessions) if (onCard) this.#newsByCard.delete(session.agent_id ?? 0);
    const named = new Set([
      ...sessions.map(({ session }) => session.machine_id),
      ...events.map(({ machineId }) => machineId),
    ]);
    const machines = this.#deps.machines
      .all()
      .filter(({ id, kind }) => kind === 'local' || (kind === 'remote' && (named.has(id) || !this.#introduced)))
      .map(({ id, label }) => ({ id, name: label }));
    this.#introduced = true;
    return { type: 'batch', cursor, machines, sessions, events, gone };
  }

  hasMore({ seq, revision }: Cursor): boolean {
    const { relay, sessions } = this.#deps.store;
    const unsent = this.#first.length + this.#newsByCard.size;
    return unsent + relay.sizesAfter(seq, 1).length + sessions.savedAfter(revision, 1).length > 0;
  }

  /** What other relays have sent here goes no further, so no ring of hubs can echo. */
  #forwards(machineId: string): boolean {
    return this.#deps.machines.get(machineId)?.kind !== 'relay';
  }

  #sessions(cursor: Cursor): { sessions: SessionItem[]; gone: SessionName[] } {
    const { tracker, store, present } = this.#deps;
    const sessions = new Map<string, SessionItem>();
    const gone: SessionName[] = [];
    let bytes = 0;
    const hasRoom = (): boolean => bytes < BUDGET_BYTES && sessions.size < MOST_SESSIONS;
    const add = ({ machineId, id }: SessionName): void => {
      const key = sessionKey({ machineId, id });
      if (!this.#forwards(machineId) || sessions.has(key)) return;
      const session = tracker.session(machineId, id);
      if (!session) return void gone.push({ machineId, id });
      const view = present.view(session);
      const size = bytesOf(view);
      sessions.set(key, this.#itemFor(session, size > LARGEST_ITEM_BYTES ? withoutInputs(view, size) : view));
      bytes += size;
    };
    while (this.#first.length > 0 && hasRoom()) this.#first.splice(0, 1).forEach(add);
    for (const changed of store.sessions.savedAfter(cursor.revision, MOST_SESSIONS)) {
      if (!hasRoom()) break;
      add(changed);
      cursor.revision = changed.revision;
    }
    // Most changes to a live session are not saved at once, and so have no revision.
    for (const cardId of this.#newsByCard.keys()) {
      const session = tracker.card(cardId);
      if (!session) this.#newsByCard.delete(cardId);
      else if (hasRoom()) add(session);
    }
    return { sessions: [...sessions.values()], gone };
  }

  #itemFor(session: Session, view: SessionView): SessionItem {
    const { tracker, store, clock, config, machines } = this.#deps;
    const holder = session.cardId === null ? undefined : tracker.card(session.cardId);
    const news = this.#newsByCard.get(session.cardId ?? 0);
    const delivery = news?.delivery === 'live' ? deliveryAt(news.at, clock.now()) : news?.delivery;
    return {
      session: config.relay.allow_control ? view : withoutControl(view, noControl(machines.labelOf(machines.localId))),
      onCard: holder?.id === session.id,
      ...this.#unsentUsage(session),
      delivery: session.cardId === null ? 'import' : (delivery ?? 'backlog'),
      trusted: news?.trusted ?? (session.status.state === 'waiting' && store.ruleJobs.lastWordIsTrusted(session)),
    };
  }

  #unsentUsage(session: Session): Pick<SessionItem, 'usage' | 'allUsage'> {
    const key = sessionKey(session);
    // A hub that has missed earlier batches still gets the whole at the session's end.
    const [rows, sent] = [
      this.#deps.store.usage.rowsOf(session),
      isLive(session) ? this.#sentUsage.get(key) : undefined,
    ];
    if (isLive(session)) this.#sentUsage.set(key, new Set(rows.map((row) => JSON.stringify(row))));
    else this.#sentUsage.delete(key);
    return { usage: rows.filter((row) => !sent?.has(JSON.stringify(row))), allUsage: sent === undefined };
  }

  #events(cursor: Cursor): EventItem[] {
    const { store, clock } = this.#deps;
    const events: EventItem[] = [];
    let total = 0;
    for (const { seq, machineId, bytes } of store.relay.sizesAfter(cursor.seq, MOST_EVENTS)) {
      if (total >= BUDGET_BYTES) break;
      cursor.seq = seq;
      const entry = this.#forwards(machineId) && store.relay.event(seq);
      if (!entry) continue;
      total += bytes;
      events.push({
        ...entry,
        ...pack(entry),
        delivery: entry.delivery === 'live' ? deliveryAt(entry.at, clock.now()) : entry.delivery,
        data: bytes > LARGEST_ITEM_BYTES ? tooLarge(bytes) : entry.data,
      });
    }
    return events;
  }
}

/** What the hub cannot show, it must not be able to allow. */
const withoutInputs = (view: SessionView, bytes: number): SessionView => ({
  ...withoutSource(view),
  requests: view.requests.map((request) => ({
    ...request,
    tool_input: tooLarge(bytes),
    always: null,
    answerable: false,
  })),
});

const withoutControl = (view: SessionView, why: string): SessionView => ({
  ...view,
  display: { ...withoutSource(view).display, steering_advice: null },
  requests: view.requests.map((request) => ({ ...request, answerable: false })),
  unavailable:
    view.state === 'ended' ? { ...view.unavailable, resume: why } : { ...refusing(why), answer: why, end: why },
});
