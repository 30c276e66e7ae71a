import type { Core } from '../../core.ts';
import { projectOf } from '../../state/board.ts';
import { type Session, sessionKey } from '../../state/session.ts';
import { placeCards } from '../agents/board.ts';
import { drawCard } from '../agents/draw-card.ts';
import type { Alert } from '../browser/update.js';
import { visible } from '../escape.ts';
import { agentNumber } from '../format.ts';

/** Everything that the pages keep current, as it stands at one moment. */
export interface Scene {
  fragments: Map<string, string>;
  board: Record<string, string[]>;
  alerts: Alert[];
}

interface Drawing {
  id: string;
  html: string;
  alert: Alert;
}

/** Draws scenes. A session is immutable, so its card is drawn once however many scenes and streams it is in. */
export class Painter {
  readonly #core: Core;
  #drawings = new WeakMap<Session, Drawing>();

  constructor(core: Core) {
    this.#core = core;
  }

  /** For when something outside the sessions has changed how cards look. */
  forgetCards(): void {
    this.#drawings = new WeakMap();
  }

  scene(otherFragments: Record<string, string>): Scene {
    const { tracker, clock } = this.#core;
    const scene: Scene = { fragments: new Map(Object.entries(otherFragments)), board: {}, alerts: [] };
    for (const [place, sessions] of Object.entries(placeCards(tracker.cards(), clock.now()))) {
      const drawings = sessions.map((session) => this.#drawingOf(session));
      for (const { id, html } of drawings) scene.fragments.set(id, html);
      scene.board[place] = drawings.map(({ id }) => id);
      if (place === 'needs_you') scene.alerts = drawings.map(({ alert }) => alert);
    }
    return scene;
  }

  #drawingOf(session: Session): Drawing {
    let drawing = this.#drawings.get(session);
    if (!drawing) {
      const { html, gist } = drawCard(session, this.#core);
      drawing = { id: `card-${session.agentId}`, html, alert: alertFor(session, gist) };
      this.#drawings.set(session, drawing);
    }
    return drawing;
  }
}

function alertFor(session: Session, gist: string): Alert {
  const agentId = session.agentId ?? 0;
  const id = `${sessionKey(session)}/${session.status.since}`;
  return {
    id,
    agentId,
    title: `${agentNumber(agentId)} ${visible(projectOf(session))} needs you`,
    body: visible(gist),
  };
}
