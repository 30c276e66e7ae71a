import type { Core } from '../../core.ts';
import { groupOf, projectOf } from '../../state/board.ts';
import type { Session } from '../../state/session.ts';
import { render } from '../render.ts';
import { cardView } from './card.ts';

/** A card, and what it says in one line. A session that cannot be drawn must not take the others off the board. */
export function drawCard(session: Session, core: Core): { html: string; gist: string } {
  try {
    const view = cardView(session, core);
    return { html: render('agents/card', view), gist: view.gist };
  } catch (err) {
    core.log.error({ err, session_id: session.id }, 'Cannot draw a card');
    const gist = "Headspace cannot show this session's details. The server's log has the cause.";
    const html = render('agents/bare-card', { session, gist, group: groupOf(session), project: projectOf(session) });
    return { html, gist };
  }
}
