import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import type { Context } from '../context/context.ts';
import type { Control } from '../control/control.ts';
import type { Core } from '../core.ts';
import type { Outbox } from '../hooks/outbox.ts';
import type { Receiver } from '../hooks/receiver.ts';
import type { HookStatus } from '../hooks/status.ts';
import type { Poller } from '../polling/poller.ts';
import type { Relay } from '../relay/relay.ts';
import type { Entrances } from '../server/entrances.ts';
import type { Perform } from '../state/action.ts';
import type { Pruner } from '../tracker/pruner.ts';
import type { Credentials } from '../trust/credentials.ts';

export type Http = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  TypeBoxTypeProvider
>;

/** What routes compose their replies from. */
export interface Parts extends Core {
  credentials: Credentials;
  entrances: Entrances;
  hookStatus: HookStatus;
  receive: Receiver;
  outbox: Outbox;
  poller: Poller;
  control: Control;
  context: Context;
  relay: Relay;
  pruner: Pruner;
  /** Acts on a session here, or through the relay that it came by. */
  perform: Perform;
}
