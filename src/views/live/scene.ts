import type { Services } from '../../adapters/adapters.ts';
import { projectLabels } from '../../state/project.ts';
import { type Session, sessionKey } from '../../state/session.ts';
import { placeCards } from '../agents/board.ts';
import { drawCard } from '../agents/draw-card.ts';
import { visible } from '../escape.ts';
import { agentNumber } from '../format.ts';
import type { Alert } from '../public/scripts/update.js';
import { render } from '../render.ts';

type Deps = Pick<Services, 'clock' | 'log' | 'tracker' | 'machines' | 'present' | 'adapters'>;

/** Everything that the pages keep current, as it stands at one moment. */
export interface Scene {
  fragments: Map<string, string>;
  /** The cards that a reader who may see the user's files gets in place of those in `fragments`. */
  withSource: Map<string, string>;
  board: Record<string, string[]>;
  alerts: Alert[];
  /** The log's rows since the scene before, if there are any. */
  rows?: string;
}

interface Drawing {
  id: string;
  html: string;
  withSource: string | undefined;
  project: string;
  alert: Alert;
}

/** Draws scenes. A session is immutable, so its card is drawn once however many scenes and streams it is in. */
export class Painter {
  readonly #deps: Deps;
  #drawings = new WeakMap<Session, Drawing>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** For when something outside the sessions has changed how cards look. */
  forgetCards(): void {
    this.#drawings = new WeakMap();
  }

  scene(otherFragments: Record<string, string>): Scene {
    const scene: Scene = {
      fragments: new Map(Object.entries(otherFragments)),
      withSource: new Map(),
      board: {},
      alerts: [],
    };
    const projectLabel = projectLabels(this.#deps.tracker.cards());
    for (const [place, sessions] of Object.entries(placeCards(this.#deps))) {
      const drawings = sessions.map((session) => this.#drawingOf(session, projectLabel(session)));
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

  #drawingOf(session: Session, project: string): Drawing {
    let drawing = this.#drawings.get(session);
    if (drawing?.project !== project) {
      const { html, gist } = drawCard(session, project, this.#deps, false);
      const withSource =
        session.status.state === 'waiting' ? drawCard(session, project, this.#deps, true).html : undefined;
      drawing = { id: `card-${session.cardId}`, html, withSource, project, alert: alertFor(session, project, gist) };
      this.#drawings.set(session, drawing);
    }
    return drawing;
  }
}

function alertFor(session: Session, project: string, gist: string): Alert {
  const cardId = session.cardId ?? 0;
  const id = `${sessionKey(session)}/${session.status.since}`;
  return {
    id,
    cardId,
    title: `${agentNumber(cardId)} ${visible(project)} needs you`,
    body: visible(gist),
  };
}
