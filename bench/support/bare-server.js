// The baseline: Fastify parsing a hook's body, and doing nothing with it.
import Fastify from 'fastify';

const server = Fastify().post('/*', (request) => ({ status: 'ok', session_id: request.body.session_id }));
console.log(`running at ${await server.listen({ host: '127.0.0.1', port: 0 })}`);
