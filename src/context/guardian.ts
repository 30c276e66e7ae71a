import type { Core } from '../core.ts';
import type { Draft } from '../events/entry.ts';
import { projectOf } from '../state/board.ts';
import { type Gauge, gaugeOf, isFuller, type Zone } from '../state/gauge.ts';
import type { Session } from '../state/session.ts';
import type { NewEntry } from '../store/event-log.ts';
import type { Batch } from '../tracker/batch.ts';
import type { Change } from '../tracker/report.ts';

const ADVICE: Partial<Record<Zone, string>> = {
  orange: 'Consider /compact at the next good break.',
  red: 'Run /compact now, or Claude Code will soon compact on its own, in the middle of a task.',
};

/** Logs each zone that a session enters, and warns of it once. The log is its only memory, so a restart repeats nothing. */
export class Guardian {
  readonly #core: Core;

  constructor(core: Core) {
    this.#core = core;
  }

  /** A share of a window that is only assumed could be wrong fivefold, so it has no zone. */
  gaugeOf(session: Session | null | undefined): Gauge | undefined {
    const gauge = session && gaugeOf(session, this.#core.config.context);
    return gauge?.windowKnown ? gauge : undefined;
  }

  hear(change: Change): void {
    const { session, previous } = change;
    if (!session || session.context === previous?.context) return;
    if ((this.gaugeOf(session)?.zone ?? 'green') === (this.gaugeOf(previous)?.zone ?? 'green')) return;
    this.#core.unattended(this.#core.tracker.commit((batch) => this.#logZone(batch, session, change)));
  }

  /** The message for a zone that the user has not been told of. Asking uses it up. */
  async warning(session: Session): Promise<string | undefined> {
    const { tracker, store } = this.#core;
    const current = tracker.session(session.machineId, session.id) ?? session;
    const gauge = this.gaugeOf(current);
    const advice = gauge && ADVICE[gauge.zone];
    if (!gauge || !advice) return undefined;
    return await tracker.commit((batch) => {
      this.#logZone(batch, current, { delivery: 'live', trusted: true });
      const [entered] = store.contextEvents.latest(current, 'ContextZone');
      const [warned] = store.contextEvents.latest(current, 'ContextWarning');
      if (!entered || entered.data.to !== gauge.zone || !isFuller(gauge.zone, entered.data.from as Zone))
        return undefined;
      if (warned && warned.seq > entered.seq) return undefined;
      const message = `Headspace: the context window is ${fullness(gauge)}. ${advice}`;
      const draft = { type: 'ContextWarning', summary: message, data: { zone: gauge.zone, message } };
      batch.log(this.#entry(draft, current, true));
      return message;
    });
  }

  #logZone(batch: Batch, session: Session, { delivery, trusted }: Pick<Change, 'delivery' | 'trusted'>): void {
    const gauge = this.gaugeOf(session);
    const from = this.#core.store.contextEvents.latest(session, 'ContextZone')[0]?.data.to ?? 'green';
    const to = gauge?.zone ?? 'green';
    if (from === to) return;
    const summary = `${from} → ${to}${gauge ? `, ${fullness(gauge)}` : ''}`;
    const data = { from, to, tokens: session.context.tokens, window: session.context.window };
    batch.log(this.#entry({ type: 'ContextZone', summary, data }, session, trusted), delivery);
  }

  #entry(draft: Draft, session: Session, trusted: boolean): NewEntry {
    const about = { machineId: session.machineId, sessionId: session.id, project: projectOf(session) };
    return { ...draft, ...about, at: this.#core.clock.now(), source: 'headspace', trusted };
  }
}

const fullness = ({ percent, tokens, window }: Gauge): string =>
  `${Math.floor(percent)}% full (${tokens.toLocaleString('en')} of ${window.toLocaleString('en')} tokens)`;
