import type { Services } from '../../adapters/adapters.ts';
import { needOf, questionAt } from '../../state/board.ts';
import { type Session, sessionKey } from '../../state/session.ts';

import { placeCards } from '../agents/board.ts';
import { choicesIn, selectCards } from '../agents/crowd.ts';
import { drawCard } from '../agents/draw-card.ts';
import { type CardNames, cardNames } from '../agents/names.ts';
import { visible } from '../escape.ts';
import { agentNumber } from '../format.ts';
import type { Alert, Update } from '../public/scripts/update.js';
import { render } from '../render.ts';
import { Pace } from './pace.ts';

type Deps = Pick<Services, 'clock' | 'log' | 'tracker' | 'machines' | 'present' | 'adapters'>;

/** Everything that the pages keep current, as it stands at one moment. */
export interface Scene extends Pick<Update, 'crowd' | 'choices'> {
  fragments: Map<string, string>;
  /** The cards that a reader who may see the user's files gets in place of those in `fragments`. */
  withSource: Map<string, string>;
  board: Record<string, string[]>;
  alerts: Alert[];
}

interface Drawing {
  id: string;
  html: string;
  withSource: string | undefined;
  /** All that it shows of what is outside its session. */
  surroundings: string;
  alert: Alert;
}

/** Draws scenes. A session is immutable, so its card is drawn once however many scenes and streams it is in. */
export class Painter {
  readonly #deps: Deps;
  #paces = new Map<string, Pace>();
  readonly #drawings = new WeakMap<Session, Drawing>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Some card has steps that are yet to be drawn. */
  get isBehind(): boolean {
    return [...this.#paces.values()].some(({ isBehind }) => isBehind);
  }

  /** Gives the function that draws this moment for a page's query. */
  scenes(otherFragments: Record<string, string>, isUrgent: boolean): (scope: string) => Scene {
    const former = this.#paces;
    this.#paces = new Map();
    const [all, namesOf] = [placeCards(this.#deps), cardNames(this.#deps)];
    const drawn = new Map<string, Scene>();
    return (scope) => {
      const known = drawn.get(scope);
      if (known) return known;
      const [selection, pace] = [selectCards(all, scope, namesOf, this.#deps), former.get(scope) ?? new Pace()];
      const { working } = selection.placement;
      const placement = { ...selection.placement, working: working.map(pace.choose(working, !isUrgent)) };
      const scene = this.#scene(otherFragments, { ...selection, placement }, namesOf);
      if (scene.crowd) scene.choices = choicesIn(all, namesOf, this.#deps);
      this.#paces.set(scope, pace);
      drawn.set(scope, scene);
      return scene;
    };
  }

  #scene(
    otherFragments: Record<string, string>,
    { placement, folds, crowd = null }: ReturnType<typeof selectCards>,
    namesOf: (session: Session) => CardNames,
  ): Scene {
    const scene: Scene = {
      fragments: new Map([...Object.entries(otherFragments), ...folds]),
      withSource: new Map(),
      board: { rest: [...folds.keys()] },
      alerts: [],
      crowd,
    };
    for (const [place, sessions] of Object.entries(placement)) {
      const drawings = sessions.map((session) => this.#drawingOf(session, namesOf(session)));
      for (const { id, html, withSource } of drawings) {
        scene.fragments.set(id, html);
        if (withSource) scene.withSource.set(id, withSource);
      }
      if (place === 'cut_off') scene.fragments.set('cut-off', render('agents/cut-off', { count: sessions.length }));
      scene.board[place] = drawings.map(({ id }) => id);
      if (place === 'needs_you' || place === 'failed') scene.alerts.push(...drawings.map(({ alert }) => alert));
    }
    return scene;
  }

  #drawingOf(session: Session, names: CardNames): Drawing {
    const { label, online } = this.#deps.machines.get(session.machineId) ?? {};
    const surroundings = JSON.stringify([names, label, online]);
    let drawing = this.#drawings.get(session);
    if (drawing?.surroundings !== surroundings) {
      const { html, gist } = drawCard(session, names, this.#deps, false);
      const withSource =
        session.status.state === 'waiting' ? drawCard(session, names, this.#deps, true).html : undefined;
      const alert = alertFor(session, names.project, gist);
      drawing = { id: `card-${session.cardId}`, html, withSource, surroundings, alert };
      this.#drawings.set(session, drawing);
    }
    return drawing;
  }
}

function alertFor(session: Session, project: string, gist: string): Alert {
  const cardId = session.cardId ?? 0;
  // A session can go idle twice after one question, as while a Stop hook of the user's own runs.
  const askedAt = needOf(session) === 'question' && questionAt(session);
  const id = `${sessionKey(session)}/${askedAt ? `${askedAt}/question` : session.status.since}`;
  return {
    id,
    cardId,
    title: `${agentNumber(cardId)} ${visible(project)} needs you`,
    body: visible(gist),
  };
}
