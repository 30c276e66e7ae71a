// The server's side of bin/notify.sh. The script has no JSON parser, so it is told what to do by the status alone.

import type { FastifyReply, FastifyRequest } from 'fastify';
import fp from 'fastify-plugin';
import { PROBE_EVENT } from '../../hooks/payload.ts';
import type { HookInput, Ignored } from '../../hooks/receiver.ts';
import { digest } from '../../lib/digest.ts';
import { HttpError } from '../../lib/errors.ts';
import type { OwnChange } from '../../tracker/change.ts';
import type { Parts } from '../parts.ts';
import { headerOf } from './sender.ts';

type Deps = Pick<Parts, 'machines' | 'problems' | 'receive' | 'outbox' | 'control' | 'context'>;

const PROTOCOL = '1';

export const isFromScript = (request: FastifyRequest): boolean => headerOf(request, 'protocol') !== undefined;

/** Marks our replies to the script, so that it neither prints nor trusts those of a stranger on the port. */
export const scriptReplies = fp(async (http) => {
  http.addHook('onRequest', (request, reply, done) => {
    if (isFromScript(request)) reply.header('x-headspace-reply', PROTOCOL);
    done();
  });
});

/** `input` reads the event from the request, for a script that has no file here to name. */
export async function replyToScript(
  request: FastifyRequest,
  reply: FastifyReply,
  deps: Deps,
  input: () => HookInput,
): Promise<void> {
  const protocol = headerOf(request, 'protocol');
  if (protocol !== PROTOCOL)
    throw new HttpError(501, `X-Headspace-Protocol: expected ${PROTOCOL}, got ${protocol}. Upgrade this Headspace.`);
  const file = headerOf(request, 'file');
  const change = await (file === undefined ? takePosted(request, deps, input()) : takeFile(request, deps, file));
  // An answer that nobody is left to print would be used up for nothing.
  if (!change || 'ignored' in change || request.socket.destroyed || !change.trusted || change.repeated)
    return reply.code(204).send();
  if (change.event.line?.type === PROBE_EVENT) return reply.send({ probe: change.event.sessionId });

  // A file is named after the process that wrote it.
  const holdId = deps.control.hold(change, file === undefined ? undefined : Number.parseInt(file, 10));
  if (holdId) return reply.code(202).send(holdId);
  const answer = await deps.context.answer(change);
  return answer ? reply.send(answer) : reply.code(204).send();
}

function takeFile(
  { caller }: FastifyRequest,
  { outbox }: Deps,
  file: string,
): Promise<OwnChange | Ignored | undefined> {
  if (caller.listener !== 'socket')
    throw new HttpError(403, "X-Headspace-File: only read on the server's Unix socket.");
  return outbox.claim(file);
}

async function takePosted(
  request: FastifyRequest,
  deps: Deps,
  input: HookInput,
): Promise<OwnChange | Ignored | undefined> {
  const { receive, problems, machines } = deps;
  const change = await receive({ ...input, content: digest([input.name, input.payload]) });
  const dropped = Number(headerOf(request, 'dropped'));
  if (input.trusted && dropped > 0) {
    problems.report(
      `dropped-${input.machineId}`,
      `${machines.labelOf(input.machineId)} dropped ${dropped} of its hook events: they were refused, or its outbox or disk was full.`,
      { isPast: true },
    );
  }
  // An event that a later hook sends on has no hook of its own left to answer.
  return headerOf(request, 'waiting') ? change : undefined;
}
