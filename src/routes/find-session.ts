import type { FastifyRequest } from 'fastify';
import { Type } from 'typebox';
import type { Services } from '../adapters/adapters.ts';
import { HttpError } from '../lib/errors.ts';
import type { Session } from '../state/session.ts';

type Deps = Pick<Services, 'store' | 'tracker' | 'machines'>;

export const SessionParams = Type.Object({ session_id: Type.String() });

/** For a request or a prompt of a session. */
export const ItemParams = Type.Object({ ...SessionParams.properties, id: Type.String() });
export const MachineQuery = Type.Object({
  machine: Type.Optional(Type.String({ description: "one machine's label or id" })),
});

export type SessionRequest = FastifyRequest & { params: { session_id: string }; query: { machine?: string } };

/** The session that a route is about. Two machines can have sessions with one id. */
export function findSession({ store, machines, tracker }: Deps, { params, query }: SessionRequest): Session {
  const id = params.session_id;
  const machineIds = query.machine ? [machines.idFor(query.machine)] : store.sessions.machinesWith(id);
  const found = machineIds.flatMap((machineId) => tracker.session(machineId, id) ?? []);
  const [session] = found;
  if (!session)
    throw new HttpError(404, `session_id: there is no session ${id}${query.machine ? ` on ${query.machine}` : ''}`);
  if (found.length === 1) return session;
  const labels = found.map(({ machineId }) => machines.labelOf(machineId)).join(', ');
  throw new HttpError(
    409,
    `machine: session ${id} exists on several machines; add ?machine= to the address, with one of ${labels}`,
  );
}
