import type { FastifyReply } from 'fastify';
import { Type } from 'typebox';
import type { PollReply } from '../../features/control/hold.ts';
import type { Http, Parts } from '../parts.ts';
import { senderOf } from './sender.ts';

type Deps = Pick<Parts, 'paths' | 'clock' | 'machines' | 'control'>;

export async function holdRoutes(http: Http, deps: Deps): Promise<void> {
  const schema = {
    summary: "The hook script's poll for the answer to a held request",
    description:
      'Within 5 s: 200 with the JSON to print, 202 to poll again, 204 to exit in silence, or 503 as the server stops.',
    params: Type.Object({ id: Type.String() }),
  };
  http.post('/hook/hold/:id', { config: { access: 'report' }, schema }, (request, reply) => {
    const { machineId, trusted } = senderOf(request, deps);
    if (!trusted) return void reply.code(204).send();
    deps.control.poll(request.params.id, {
      machineId,
      reply: (given) => send(reply, given),
      onClose: (listener) => reply.raw.once('close', listener),
    });
  });
}

function send(reply: FastifyReply, given: PollReply): Promise<boolean> {
  const { raw } = reply;
  if (raw.destroyed || !raw.socket?.writable) return Promise.resolve(false);
  return new Promise((resolve) => {
    const { socket } = raw;
    raw.once('finish', () => resolve(!socket?.errored));
    raw.once('close', () => resolve(false));
    if (typeof given === 'object') reply.send(given);
    else reply.code({ again: 202, released: 204, stopping: 503 }[given]).send();
  });
}
