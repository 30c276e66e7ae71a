// From a relay's store to the batches that it sends.
import type { Core } from '../core.ts';
import { refusing } from '../state/action.ts';
import { type Session, sessionKey } from '../state/session.ts';
import { type Change, deliveryAt } from '../tracker/report.ts';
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
  readonly #core: Core;
  readonly #newsByCard = new Map<number, News>();
  /** Sessions to send before any others, so that the hub's cards are right before the backlog has come. */
  #first: SessionName[] = [];
  #introduced = false;
  /** Events wait for the sessions up to this revision, so that the hub knows the cards that they speak of. */
  #revisionAtBegin = 0;

  constructor(core: Core) {
    this.#core = core;
  }

  /** Changes to a card are sent as one, which is as fresh as their last change of state, and trusted if all are. */
  note({ session, previous, delivery, trusted }: Change): void {
    if (session?.agentId == null || session === previous) return;
    const { state, reason } = session.status;
    const moved = state !== previous?.status.state || reason !== previous.status.reason;
    const unsent = this.#newsByCard.get(session.agentId);
    const timing = unsent && !moved ? unsent : { delivery, at: this.#core.clock.now() };
    this.#newsByCard.set(session.agentId, { ...timing, trusted: trusted && (unsent?.trusted ?? true) });
  }

  /** Begins a connection to a hub that shows these sessions as live. */
  begin(liveOnHub: SessionName[]): void {
    const live = this.#core.tracker.cards().filter(({ status }) => status.state !== 'ended');
    const others = liveOnHub.filter(
      (name) => !live.some(({ machineId, id }) => machineId === name.machineId && id === name.id),
    );
    this.#first = [...others, ...live];
    this.#introduced = false;
    this.#revisionAtBegin = this.#core.store.relay.lastRevision();
  }

  next(from: Cursor): Batch {
    const cursor = { ...from };
    const { sessions, gone } = this.#sessions(cursor);
    const [unsent] = this.#core.store.relay.revisionsAfter(cursor.revision, 1);
    const events = unsent && unsent.revision <= this.#revisionAtBegin ? [] : this.#events(cursor);
    for (const { session, onCard } of sessions) if (onCard) this.#newsByCard.delete(session.agentId ?? 0);
    const named = new Set([...sessions.map(({ session }) => session), ...events].map(({ machineId }) => machineId));
    const machines = this.#core.machines
      .all()
      .filter(({ id, kind }) => kind === 'local' || (kind === 'remote' && (named.has(id) || !this.#introduced)))
      .map(({ id, label }) => ({ id, name: label }));
    this.#introduced = true;
    return { type: 'batch', cursor, machines, sessions, events, gone };
  }

  hasMore({ seq, revision }: Cursor): boolean {
    const { relay } = this.#core.store;
    return this.#first.length + relay.sizesAfter(seq, 1).length + relay.revisionsAfter(revision, 1).length > 0;
  }

  /** What other relays have sent here goes no further, so no ring of hubs can echo. */
  #forwards(machineId: string): boolean {
    return this.#core.machines.get(machineId)?.kind !== 'relay';
  }

  #sessions(cursor: Cursor): { sessions: SessionItem[]; gone: SessionName[] } {
    const { tracker, store } = this.#core;
    const sessions = new Map<string, SessionItem>();
    const gone: SessionName[] = [];
    let bytes = 0;
    const hasRoom = (): boolean => bytes < BUDGET_BYTES && sessions.size < MOST_SESSIONS;
    const add = ({ machineId, id }: SessionName): void => {
      const key = sessionKey({ machineId, id });
      if (!this.#forwards(machineId) || sessions.has(key)) return;
      const session = tracker.session(machineId, id);
      if (!session) return void gone.push({ machineId, id });
      const size = bytesOf(session);
      sessions.set(key, this.#itemFor(size > LARGEST_ITEM_BYTES ? withoutInputs(session, size) : session));
      bytes += size;
    };
    while (this.#first.length > 0 && hasRoom()) this.#first.splice(0, 1).forEach(add);
    for (const changed of store.relay.revisionsAfter(cursor.revision, MOST_SESSIONS)) {
      if (!hasRoom()) break;
      add(changed);
      cursor.revision = changed.revision;
    }
    return { sessions: [...sessions.values()], gone };
  }

  #itemFor(session: Session): SessionItem {
    const { tracker, store, clock, config, machines } = this.#core;
    const holder = session.agentId === null ? undefined : tracker.card(session.agentId);
    const news = this.#newsByCard.get(session.agentId ?? 0);
    const delivery = news?.delivery === 'live' ? deliveryAt(news.at, clock.now()) : news?.delivery;
    return {
      session: config.relay.allow_control
        ? session
        : withoutControl(session, noControl(machines.labelOf(machines.localId))),
      onCard: holder?.id === session.id,
      usage: store.usage.rowsOf(session),
      delivery: session.agentId === null ? 'import' : (delivery ?? 'backlog'),
      trusted: news?.trusted ?? false,
    };
  }

  #events(cursor: Cursor): EventItem[] {
    const { store, clock } = this.#core;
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
        delivery: entry.delivery === 'live' ? deliveryAt(entry.at, clock.now()) : entry.delivery,
        data: bytes > LARGEST_ITEM_BYTES ? tooLarge(bytes) : entry.data,
      });
    }
    return events;
  }
}

/** What the hub cannot show, it must not be able to allow. */
const withoutInputs = (session: Session, bytes: number): Session => ({
  ...session,
  calls: session.calls.map((call) => ({ ...call, input: null })),
  requests: session.requests.map((request) => ({ ...request, input: tooLarge(bytes), suggestions: [], held: false })),
});

const withoutControl = (session: Session, why: string): Session => ({
  ...session,
  requests: session.requests.map((request) => ({ ...request, held: false })),
  notes: { ...session.notes, unavailable: { ...refusing(why), answer: why } },
});
