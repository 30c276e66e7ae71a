import { Signal } from '../lib/signal.ts';
import { isoTime } from '../lib/text.ts';
import type { LoggedEvent } from '../state/event.ts';
import { gaugeOf, type Thresholds } from '../state/gauge.ts';
import type { RelayedSession, Session } from '../state/session.ts';
import { type CliTraits, viewOf } from '../state/view.ts';
import type { EventJson, SessionJson, SessionView } from '../state/view-schema.ts';
import { isOwn, type SessionState } from '../state/working-state.ts';
import type { Machines } from './machines.ts';

/** Gives sessions and events their public shapes. */
export class Presenter {
  /** Fires when every view may have changed. */
  readonly forgot = new Signal();
  readonly #machines: Machines;
  readonly #thresholds: Thresholds;
  readonly #traitsOf: (session: SessionState) => CliTraits;
  /** A session is immutable, so its view is made once, and only if someone asks. */
  #views = new WeakMap<Session, SessionView>();

  constructor(machines: Machines, thresholds: Thresholds, traitsOf: (session: SessionState) => CliTraits) {
    this.#machines = machines;
    this.#thresholds = thresholds;
    this.#traitsOf = traitsOf;
  }

  /** For when the settings have changed. */
  forgetViews(): void {
    this.#views = new WeakMap();
    this.forgot.emit();
  }

  /** Its `requests` carry raw input, which must stay out of exports and webhooks. */
  view(session: Session): SessionView {
    const kept = this.#views.get(session);
    const [machine, stale] = [this.#machines.labelOf(session.machineId), this.#machines.isOffline(session.machineId)];
    if (kept?.machine === machine && kept.stale === stale) return kept;
    const view = this.#asShownHere(session, machine, stale);
    this.#views.set(session, view);
    return view;
  }

  json(session: Session): SessionJson {
    const { display: _display, ...json } = this.view(session);
    return json;
  }

  event({ id, at, machineId, sessionId, project, type, source, summary, data }: LoggedEvent): EventJson {
    const machine = this.#machines.labelOf(machineId);
    return { id, at: isoTime(at), machine, session_id: sessionId, project, type, source, summary, data };
  }

  #asShownHere(session: Session, machine: string, stale: boolean): SessionView {
    const view = isOwn(session) ? viewOf(session, this.#traitsOf(session)) : (session as RelayedSession).view;
    const { context, requests } = view;

    return {
      ...view,
      agent_id: session.cardId,
      machine,
      stale,
      requests: stale ? requests.map((request) => ({ ...request, answerable: false })) : requests,
      context: context && { ...context, zone: gaugeOf(context.tokens, context.window, this.#thresholds).zone },
    };
  }
}
