import { Type } from 'typebox';
import { Refusal } from '../errors.ts';
import { RELAY_PATH } from '../relay/protocol.ts';
import { isoTime } from '../text.ts';
import { hasGrant } from '../trust/policy.ts';
import type { Http, Parts } from './parts.ts';
import { webSocketRoute } from './web-socket.ts';

const MachineSchema = Type.Object({
  machine: Type.String({ description: 'Its label, which no other machine here has.' }),
  machine_id: Type.String(),
  kind: Type.Enum(['local', 'remote', 'relay']),
  online: Type.Boolean({ description: 'False for a relay that is not connected.' }),
  last_seen_at: Type.String({ format: 'date-time' }),
});

export function relayRoutes(http: Http, { relay, machines, clock }: Parts): void {
  webSocketRoute(http, RELAY_PATH, {
    access: 'report',
    // A relay says which of its events are trusted, so even loopback needs a token.
    admit({ caller }) {
      if (!hasGrant(caller, 'report'))
        throw new Refusal(401, 'Authorization: expected "Bearer" and the text of the hub\'s file "ingest-token".');
    },
    open: (socket, request) => relay.accept(socket, request.socket),
  });

  http.get(
    '/api/machines',
    {
      config: { access: 'read' },
      schema: {
        summary: 'This machine, and those that report to it',
        response: { 200: Type.Object({ machines: Type.Array(MachineSchema) }) },
      },
    },
    () => ({
      machines: machines.all().map(({ id, label, kind, online, lastSeenAt }) => ({
        machine: label,
        machine_id: id,
        kind,
        online,
        last_seen_at: isoTime(kind === 'local' ? clock.now() : lastSeenAt),
      })),
    }),
  );
}
