import { Type } from 'typebox';
import { ChangesSchema } from '../../state/changes.ts';
import { findSession, MachineQuery, SessionParams } from '../find-session.ts';
import { acts } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';

type Deps = Pick<Parts, 'store' | 'tracker' | 'machines' | 'readerFor'>;

export async function changeRoutes(http: Http, deps: Deps): Promise<void> {
  const changes = acts({
    summary: "The files in which a session's checkout differs from its base, committed or not",
    description: 'It needs the token, since it runs git.',
    params: SessionParams,
    querystring: Type.Object({
      ...MachineQuery.properties,
      uncommitted: Type.Optional(Type.Enum(['true', 'false'], { description: 'true or false' })),
    }),
    response: { 200: ChangesSchema, '4xx': ErrorSchema },
  });
  http.get('/api/sessions/:session_id/changes', changes, (request) => {
    const session = findSession(deps, request);
    return deps.readerFor(session).changes(session, request.query.uncommitted === 'true');
  });
}
