import type { Services } from '../../adapters/adapters.ts';
import { type Gauge, gaugeOf, isFuller, type Zone } from '../../state/gauge.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { Batch } from '../../tracker/batch.ts';
import type { Change, OwnChange } from '../../tracker/change.ts';
import { ownEvent } from '../../tracker/own-events.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'store' | 'tracker' | 'runInBackground' | 'adapters'>;

const adviceOn = (cli: string): Partial<Record<Zone, string>> => ({
  orange: 'Consider /compact at the next good break.',
  red: `Run /compact now, or ${cli} will soon compact on its own, in the middle of a task.`,
});

/** Logs each zone that a session enters, and warns of it once. The log is its only memory, so a restart repeats nothing. */
export class Guardian {
  readonly #deps: Deps;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** A share of a window that is only assumed could be wrong fivefold, so it has no zone. */
  gaugeOf(session: SessionState | null | undefined): Gauge | undefined {
    const { tokens = null, window } = session?.context ?? {};
    return tokens !== null && window ? gaugeOf(tokens, window, this.#deps.config.context) : undefined;
  }

  onChange(change: OwnChange): void {
    const { session, previous } = change;
    if (!session || session.context === previous?.context) return;
    if ((this.gaugeOf(session)?.zone ?? 'green') === (this.gaugeOf(previous)?.zone ?? 'green')) return;
    this.#deps.runInBackground(this.#deps.tracker.commit((batch) => this.#logZone(batch, session, change)));
  }

  /** The message for a zone that the user has not been told of. Asking uses it up. */
  async warning(session: SessionState): Promise<string | undefined> {
    const { tracker, store, adapters, clock } = this.#deps;
    const current = tracker.state(session) ?? session;
    const gauge = this.gaugeOf(current);
    const advice = gauge && adviceOn(adapters.of(session).label)[gauge.zone];
    if (!gauge || !advice) return undefined;
    return await tracker.commit((batch) => {
      this.#logZone(batch, current, { delivery: 'live', trusted: true });
      const [entered] = store.contextEvents.latest(current, 'ContextZone');
      const [warned] = store.contextEvents.latest(current, 'ContextWarning');
      if (!entered || entered.data.to !== gauge.zone || !isFuller(gauge.zone, entered.data.from as Zone))
        return undefined;
      if (warned && warned.seq > entered.seq) return undefined;
      const message = `Headspace: the context window is ${fullness(gauge)}. ${advice}`;
      const line = { type: 'ContextWarning', summary: message, data: { zone: gauge.zone, message } };
      batch.log(ownEvent(line, current, clock.now()));
      return message;
    });
  }

  #logZone(batch: Batch, session: SessionState, { delivery, trusted }: Pick<Change, 'delivery' | 'trusted'>): void {
    const gauge = this.gaugeOf(session);
    const from = this.#deps.store.contextEvents.latest(session, 'ContextZone')[0]?.data.to ?? 'green';
    const to = gauge?.zone ?? 'green';
    if (from === to) return;
    const summary = `${from} → ${to}${gauge ? `, ${fullness(gauge)}` : ''}`;
    const data = { from, to, tokens: session.context.tokens, window: session.context.window };
    batch.log(ownEvent({ type: 'ContextZone', summary, data }, session, this.#deps.clock.now(), { trusted, delivery }));
  }
}

const fullness = ({ percent, tokens, window }: Gauge): string =>
  `${Math.floor(percent)}% full (${tokens.toLocaleString('en')} of ${window.toLocaleString('en')} tokens)`;
