import { HttpError } from '../../lib/errors.ts';
import { waitUntil } from '../../lib/wait.ts';
import { isAtWork } from '../../state/activity.ts';
import { openProposal } from '../../state/status.ts';
import type { Steer } from '../adapter.ts';
import { isReportOf, sendable } from '../prompt-text.ts';
import type { Daemon } from './daemon/daemon.ts';

const NO_DAEMON =
  'Headspace reaches Codex only through its daemon, and has no connection to one that runs this session.';
const STOP_MS = 3000;

export function steerThrough(current: () => Daemon | undefined): Steer {
  function daemon(): Daemon {
    const found = current();
    if (!found) throw new HttpError(409, NO_DAEMON);
    return found;
  }

  return {
    byPane: false,
    dropsAtInterrupt: true,
    whyNot: ({ registry }) => (registry ? undefined : NO_DAEMON),
    isReportOf,

    prepare(text, isCommand) {
      if (isCommand && text !== '/compact')
        throw new HttpError(400, "command: expected compact, since Codex's other commands run in its terminal");
      return sendable(text);
    },

    async ready({ session }, { text, when, isCommand }) {
      const { id, status, registry } = session();
      if (!registry) throw new HttpError(409, NO_DAEMON);
      if (when === 'next' && status.state === 'waiting' && !openProposal(session()))
        throw new HttpError(409, 'The session is waiting for an answer.');
      if (when === 'next' && (isAtWork(session()) || daemon().isActive(id)))
        throw new HttpError(409, 'The session is working.');
      return () => (isCommand ? daemon().compact(id) : daemon().say(id, text));
    },

    async interrupt({ session, clock }) {
      await daemon().interrupt(session().id);
      return waitUntil(clock, STOP_MS, () => !isAtWork(session()));
    },

    answer: (_, request, answer) => daemon().answer(request, answer),
  };
}
