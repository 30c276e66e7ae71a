import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import fp from 'fastify-plugin';
import { Type } from 'typebox';
import { commandLine } from '../../config/command-line.ts';
import { HttpError } from '../../lib/errors.ts';
import { storageFailure } from '../../store/failure.ts';

export const ErrorSchema = Type.Object({ status: Type.Literal('error'), message: Type.String() });

/** Every failure is JSON that names its cause. */
export const errors = fp(async (http) => {
  http.setErrorHandler(sendError);
  http.setNotFoundHandler(({ method, url }) => {
    throw new HttpError(404, `There is no ${method} ${url.split('?')[0]}. /openapi.json lists the routes.`);
  });
});

/** An error for a person at a page, who has sent no field and no header by name. */
export function inPageWording(error: FastifyError): FastifyError {
  if (!(error instanceof HttpError)) return error;
  if (error.statusCode === 401)
    return Object.assign(error, { message: `This browser is not signed in. Run "${commandLine('open')}".` });
  // What a foreign Host or Origin is told names the setting that it needs.
  const [, problem] = (error.statusCode !== 403 && /^[a-z_][\w.-]*: (.+)/s.exec(error.message)) || [];
  return problem
    ? Object.assign(error, { message: `${problem[0]?.toUpperCase()}${problem.slice(1).replace(/\.?$/, '.')}` })
    : error;
}

export function sendError(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
  const storage = storageFailure(error);
  const status = storage ? 503 : (error.statusCode ?? 500);
  if (status === 500) request.log.error({ err: error }, 'A request failed');
  const message = storage
    ? `Cannot use the database: ${storage}.`
    : {
        413: 'body: expected at most 32 MB',
        415: `Content-Type: expected application/json, got ${request.headers['content-type'] ?? 'nothing'}`,
        500: "Headspace failed on this request; the server's log has the cause.",
      }[status];
  reply
    .code(status)
    .type('application/json')
    .send({ status: 'error', message: message ?? error.message });
}
