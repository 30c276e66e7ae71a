// The server's side of bin/notify.sh. The script has no JSON parser, so it is told what to do by the status alone.
import type { FastifyReply, FastifyRequest } from 'fastify';
import { eventNamed } from '../catalogue.ts';
import { Refusal } from '../errors.ts';
import { PROBE_EVENT } from '../hooks/payload.ts';
import type { Arrival, Reception } from '../hooks/receiver.ts';
import type { ReceivedHook } from '../tracker/received-hook.ts';
import type { Http, Parts } from './parts.ts';
import { headerOf } from './sender.ts';

const PROTOCOL = '1';

export const isFromScript = (request: FastifyRequest): boolean => headerOf(request, 'protocol') !== undefined;

/** Marks our replies to the script, so that it neither prints nor trusts those of a stranger on the port. */
export function signScriptReplies(http: Http): void {
  http.addHook('onRequest', (request, reply, done) => {
    if (isFromScript(request)) reply.header('x-headspace-reply', PROTOCOL);
    done();
  });
}

/** `arrival` reads the event from the request, for a script that has no file here to name. */
export async function replyToScript(
  request: FastifyRequest,
  reply: FastifyReply,
  parts: Parts,
  arrival: () => Arrival,
): Promise<void> {
  const protocol = headerOf(request, 'protocol');
  if (protocol !== PROTOCOL)
    throw new Refusal(501, `X-Headspace-Protocol: expected ${PROTOCOL}, got ${protocol}. Upgrade this Headspace.`);
  const file = headerOf(request, 'file');
  const reception = await (file === undefined ? takePosted(request, parts, arrival()) : takeFile(request, parts, file));
  // An answer that nobody is left to print would be used up for nothing.
  if (reception?.status !== 'ok' || request.socket.destroyed || !mayBeAnswered(reception))
    return reply.code(204).send();
  if (reception.name === PROBE_EVENT) return reply.send({ probe: reception.payload.session_id });
  // A file is named after the process that wrote it.
  const holdId = parts.control.hold(reception, file === undefined ? undefined : Number.parseInt(file, 10));
  if (holdId) return reply.code(202).send(holdId);
  const answer = await parts.context.answer(reception);
  return answer ? reply.send(answer) : reply.code(204).send();
}

const mayBeAnswered = ({ trusted, repeated, name }: ReceivedHook): boolean =>
  trusted && !repeated && eventNamed(name)?.delivery !== 'outbox';

function takeFile({ caller }: FastifyRequest, { outbox }: Parts, file: string): Promise<Reception | undefined> {
  if (caller.entrance !== 'socket') throw new Refusal(403, "X-Headspace-File: only read on the server's Unix socket.");
  return outbox.claim(file);
}

async function takePosted(request: FastifyRequest, parts: Parts, arrival: Arrival): Promise<Reception | undefined> {
  const { receive, problems, machines } = parts;
  const reception = await receive(arrival);
  const dropped = Number(headerOf(request, 'dropped'));
  if (arrival.trusted && dropped > 0) {
    problems.report(
      `dropped-${arrival.machineId}`,
      `${machines.labelOf(arrival.machineId)} dropped ${dropped} of its hook events: they were refused, or its outbox or disk was full.`,
    );
  }
  // An event that a later hook sends on has no hook of its own left to answer.
  return headerOf(request, 'waiting') ? reception : undefined;
}
