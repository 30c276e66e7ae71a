import { type Static, Type } from 'typebox';
import type { EventFilter } from '../store/event-queries.ts';
import type { Machines } from '../tracker/machines.ts';

const one = (description: string): Type.TOptional<Type.TString> => Type.Optional(Type.String({ description }));

export const EventFilterQuery = Type.Object({
  session_id: one("one session's id"),
  type: one('one event type, such as Stop'),
  machine: one("one machine's label or id"),
  project: one("one project's name"),
  q: one('words to search for'),
});

export function eventFilterFrom(query: Static<typeof EventFilterQuery>, machines: Machines): EventFilter {
  const { session_id, type, machine, project, q } = query;
  return { sessionId: session_id, type, project, search: q, machineId: machine && machines.idFor(machine) };
}
