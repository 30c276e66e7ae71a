import { Type } from 'typebox';
import type { Core } from '../core.ts';
import { Refusal } from '../errors.ts';
import type { Session } from '../state/session.ts';

export const SessionParams = Type.Object({ session_id: Type.String() });

export const MachineQuery = Type.Object({
  machine: Type.Optional(Type.String({ description: "one machine's label or id" })),
});

interface SessionRequest {
  params: { session_id: string };
  query: { machine?: string };
}

/** The session that a route is about. Two machines can have sessions with one id. */
export function findSession({ store, machines, tracker }: Core, { params, query }: SessionRequest): Session {
  const id = params.session_id;
  const found = query.machine
    ? [tracker.session(machines.idFor(query.machine), id) ?? []].flat()
    : store.sessions.withId(id);
  const [session] = found;
  if (!session)
    throw new Refusal(404, `session_id: there is no session ${id}${query.machine ? ` on ${query.machine}` : ''}`);
  if (found.length === 1) return session;
  const labels = found.map(({ machineId }) => machines.labelOf(machineId)).join(', ');
  throw new Refusal(409, `machine: session ${id} exists on several machines; add ?machine= with one of ${labels}`);
}
