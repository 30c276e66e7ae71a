import type { Services } from '../adapters/adapters.ts';
import { messageOf } from '../lib/errors.ts';
import { Signal } from '../lib/signal.ts';
import {
  IMPORT_OWES,
  IMPORT_SETTLED,
  type ImportDeps,
  type ImportProgress,
  importTranscripts,
  type Owed,
  settleImport,
} from './import.ts';
import type { Poller } from './poller.ts';

type Deps = ImportDeps & Pick<Services, 'demo' | 'problems' | 'runInBackground'>;

export type OfferView =
  | { stage: 'offered' | 'unfinished' }
  | { stage: 'running'; percent: number; hasTotals: boolean }
  | { stage: 'done'; sessions: number; tooOld: ImportProgress['tooOld'] };

/** The import that the dashboard offers until one has finished, or the user has declined. */
export class ImportOffer {
  /** Fires when it is accepted or dismissed. Its progress comes with the changes that it makes. */
  readonly changed = new Signal();
  readonly #deps: Deps;
  readonly #poller: Pick<Poller, 'reader' | 'hasOldTranscripts'>;
  #run: OfferView | undefined;

  constructor(deps: Deps, poller: Pick<Poller, 'reader' | 'hasOldTranscripts'>) {
    this.#deps = deps;
    this.#poller = poller;
  }

  view(): OfferView | undefined {
    const { demo, store } = this.#deps;
    if (this.#run?.stage !== 'running' && this.owed()) return { stage: 'unfinished' };
    if (this.#run || demo) return this.#run;
    return this.#poller.hasOldTranscripts() && !store.meta.get(IMPORT_SETTLED) ? { stage: 'offered' } : undefined;
  }

  /** What is incomplete because an import is under way, or was cut short. */
  owed(): Owed | undefined {
    return this.#deps.store.meta.get(IMPORT_OWES);
  }

  /** It goes on when the page is closed. */
  accept(): void {
    const { problems, runInBackground } = this.#deps;
    if (this.#run?.stage === 'running') return;
    this.#run = { stage: 'running', percent: 0, hasTotals: false };
    const onProgress = ({ bytes, bytesDone, hasTotals, sessions, tooOld, faults, finished }: ImportProgress): void => {
      const percent = Math.min(99, Math.floor((100 * bytesDone) / (bytes || 1)));
      this.#run = finished ? { stage: 'done', sessions, tooOld } : { stage: 'running', percent, hasTotals };
      if (faults.length > 0)
        problems.report('import', `The import met ${faults.length} fault(s). The first: ${faults[0]}`, {
          isPast: true,
        });
    };
    const importing = importTranscripts(this.#deps, this.#poller.reader, onProgress, {}).catch((error) => {
      this.#run = undefined;
      problems.report('import', `The import broke off: ${messageOf(error)}`, { isPast: true });
    });
    runInBackground(importing.finally(() => this.changed.emit()));
    this.changed.emit();
  }

  async dismiss(): Promise<void> {
    const { tracker, store } = this.#deps;
    if (this.#run?.stage === 'done') this.#run = undefined;
    await tracker.commit(() => settleImport(store));
    this.changed.emit();
  }
}
