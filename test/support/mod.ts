import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { User } from './user.ts';

/** Speaks the mod's protocol over a home's socket, for the session `s`. */
export function standInMod(user: User, fixed = {}) {
  const outcomes = {};
  let open;
  const call = (route: string, fields = {}) =>
    new Promise((resolve) => {
      const options = { socketPath: user.paths.socket, method: 'POST', path: `/mod/1/${route}`, agent: false };
      const sent = request({ ...options, headers: { 'content-type': 'application/json' } }, async (response) =>
        resolve({ status: response.statusCode, ...JSON.parse((await text(response)) || '{}') }),
      );
      if (route === 'poll') open = sent;
      sent.on('error', () => resolve({ status: 0 }));
      sent.end(
        JSON.stringify({ instance: 'one', session_id: 's', isInteractive: true, outcomes, ...fixed, ...fields }),
      );
    });
  return {
    outcomes,
    /** Resolves to the next order, which it notes as under way. */
    async poll(fields = {}) {
      const order = await call('poll', { waits: true, ...fields });
      if (order.id) outcomes[order.id] = null;
      return order;
    },
    report: (fields = {}) => call('report', fields),
    /** Its process dies. */
    die: () => open.destroy(),
  };
}
