import swagger from '@fastify/swagger';
import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import websocket from '@fastify/websocket';
import Fastify, {
  type FastifyBaseLogger,
  type FastifyError,
  type FastifyReply,
  type FastifyRequest,
  LogController,
} from 'fastify';
import helmet from 'helmet';
import type { TSchema } from 'typebox';
import { Refusal } from '../errors.ts';
import { LARGEST_BODY, parseBody } from '../events/body.ts';
import { objectOf } from '../json.ts';
import { Incoming } from '../server/incoming.ts';
import { storageFailure } from '../store/failure.ts';
import { checkerFor } from '../validate.ts';
import { VERSION } from '../version.ts';
import { guardRoutes } from './guard.ts';
import { paceLargeBodies } from './large-bodies.ts';
import type { Http, Parts } from './parts.ts';

const SELF = ["'self'"];
const NONE = ["'none'"];

const setBrowserHeaders = helmet({
  strictTransportSecurity: false,
  contentSecurityPolicy: {
    useDefaults: false,
    directives: {
      defaultSrc: NONE,
      scriptSrc: SELF,
      styleSrc: SELF,
      imgSrc: [...SELF, 'data:'],
      connectSrc: SELF,
      workerSrc: SELF,
      formAction: SELF,
      baseUri: NONE,
      frameAncestors: NONE,
    },
  },
});

/** The Fastify instance with what all routes share: limits, headers, the guard, validation and errors. */
export async function createHttp(parts: Parts): Promise<Http> {
  const http = Fastify({
    loggerInstance: parts.log as FastifyBaseLogger,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: LARGEST_BODY,
    requestTimeout: 60_000,
    http: { IncomingMessage: Incoming },
    forceCloseConnections: true,
    routerOptions: { maxParamLength: 256 },
    frameworkErrors: sendError,
  }).withTypeProvider<TypeBoxTypeProvider>();

  http.removeAllContentTypeParsers();
  http.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_request: FastifyRequest, body: Buffer) =>
    parseBody(body.toString()),
  );
  http.setValidatorCompiler<TSchema>(({ schema, httpPart = 'body' }) => validatorFor(schema, httpPart));
  // Response schemas describe replies for OpenAPI and the compiler; they strip nothing.
  http.setSerializerCompiler(() => JSON.stringify);
  http.setErrorHandler(sendError);
  http.setNotFoundHandler((request) => {
    throw new Refusal(
      404,
      `There is no ${request.method} ${request.url.split('?')[0]}. /openapi.json lists the routes.`,
    );
  });

  // No browser shows the reply to a POST as a page, and most requests are hooks.
  http.addHook('onRequest', (request, reply, done) =>
    request.method === 'POST' ? done() : setBrowserHeaders(request.raw, reply.raw, () => done()),
  );
  await http.register(websocket, { options: { maxPayload: LARGEST_BODY } });
  await http.register(swagger, { openapi: { openapi: '3.1.0', info: { title: 'Headspace', version: VERSION } } });
  guardRoutes(http, parts);
  paceLargeBodies(http);
  return http;
}

/** A body is taken as it is. In a URL everything is text, so numbers are read there, and an empty field is no field. */
function validatorFor(schema: TSchema, part: string): (given: unknown) => { value?: unknown; error?: Error } {
  const check = checkerFor(schema, part);
  const properties = objectOf(objectOf(schema).properties);
  const read = ([key, value]: [string, unknown]): [string, unknown] => {
    const isNumber = objectOf(properties[key]).type === 'integer' && /^-?\d+$/.test(String(value));
    return [key, isNumber ? Number(value) : value];
  };
  return (given) => {
    const value =
      part === 'body'
        ? given
        : Object.fromEntries(
            Object.entries(objectOf(given))
              .filter(([, text]) => text !== '')
              .map(read),
          );
    const error = check(value);
    return error ? { error } : { value };
  };
}

function sendError(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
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
