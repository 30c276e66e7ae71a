import swagger from '@fastify/swagger';
import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import websocket from '@fastify/websocket';
import Fastify, { type FastifyBaseLogger, LogController } from 'fastify';
import { VERSION } from '../config/version.ts';
import { LARGEST_BODY } from '../lib/json-body.ts';
import { scriptReplies } from './hooks/script.ts';
import { Incoming } from './incoming.ts';
import type { Http, Parts } from './parts.ts';
import { errors, sendError } from './plugins/errors.ts';
import { securityHeaders } from './plugins/headers.ts';
import { limits } from './plugins/limits.ts';
import { trust } from './plugins/trust.ts';
import { compilersFactory, validation } from './plugins/validation.ts';

type Deps = Pick<Parts, 'log' | 'config' | 'problems' | 'credentials' | 'devices' | 'listeners'>;

/** The Fastify instance with what all routes share: limits, headers, the guard, validation and errors. */
export async function createHttp(deps: Deps): Promise<Http> {
  const http = Fastify({
    loggerInstance: deps.log as FastifyBaseLogger,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: LARGEST_BODY,
    requestTimeout: 60_000,
    http: { IncomingMessage: Incoming },
    forceCloseConnections: true,
    routerOptions: { maxParamLength: 256 },
    frameworkErrors: sendError,
    schemaController: { compilersFactory },
  }).withTypeProvider<TypeBoxTypeProvider>();

  await http.register(validation).register(errors).register(securityHeaders);
  await http.register(websocket, { options: { maxPayload: LARGEST_BODY } });
  await http.register(swagger, { openapi: { openapi: '3.1.0', info: { title: 'Headspace', version: VERSION } } });
  await http.register(trust, deps).register(limits).register(scriptReplies);
  return http;
}
