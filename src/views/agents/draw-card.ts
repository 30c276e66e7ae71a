import type { Services } from '../../adapters/adapters.ts';
import { groupOf } from '../../state/board.ts';
import type { Session } from '../../state/session.ts';
import { render } from '../render.ts';
import { cardView } from './card.ts';
import type { CardNames } from './names.ts';

type Deps = Pick<Services, 'clock' | 'log' | 'present' | 'adapters'>;

/** A card, and what it says in one line. A session that cannot be drawn must not take the others off the board. */
export function drawCard(
  session: Session,
  names: CardNames,
  deps: Deps,
  showsSource: boolean,
): { html: string; gist: string } {
  try {
    const view = cardView(session, names, deps, showsSource);
    return { html: render('agents/card', view), gist: view.gist };
  } catch (err) {
    deps.log.error({ err, session_id: session.id }, 'Cannot draw a card');
    const gist = "Headspace cannot show this session's details. The server's log has the cause.";
    const html = render('agents/bare-card', {
      session,
      gist,
      group: groupOf(session),
      ...names,
    });
    return { html, gist };
  }
}
