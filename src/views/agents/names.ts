import type { Services } from '../../adapters/adapters.ts';
import { projectLabels } from '../../state/project.ts';
import type { Session } from '../../state/session.ts';

/** What tells a card from the others on the board. */
export interface CardNames {
  project: string;
  cli: string;
  showsCli: boolean;
  showsMachine: boolean;
}

type Deps = Pick<Services, 'tracker' | 'machines' | 'adapters'>;

export function cardNames({ tracker, machines, adapters }: Deps): (session: Session) => CardNames {
  const cards = tracker.cards();
  const projectLabel = projectLabels(cards);
  const showsCli = cards.some(({ cli }) => cli !== cards[0]?.cli);
  const showsMachine = machines.all().length > 1;
  return (session) => ({
    project: projectLabel(session),
    cli: adapters.of(session).label,
    showsCli,
    showsMachine,
  });
}
