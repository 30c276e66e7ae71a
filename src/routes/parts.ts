import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import type { Services } from '../adapters/adapters.ts';
import type { Context } from '../features/context/context.ts';
import type { Control } from '../features/control/control.ts';
import type { Restored } from '../features/launch/restore.ts';
import type { Limits } from '../features/limits/limits.ts';
import type { Devices } from '../features/push/devices.ts';
import type { Push } from '../features/push/push.ts';
import type { Relay } from '../features/relay/relay.ts';
import type { Reviewer } from '../features/review/review.ts';
import type { Outbox } from '../hooks/outbox.ts';
import type { Receiver } from '../hooks/receiver.ts';
import type { HookStatus } from '../hooks/status.ts';
import type { JsonObject } from '../lib/json.ts';
import type { ImportOffer } from '../polling/import-offer.ts';
import type { Poller } from '../polling/poller.ts';
import type { ActionOrigin, Perform } from '../state/action.ts';
import type { ChangeReader } from '../state/changes.ts';
import type { Session } from '../state/session.ts';
import type { Task } from '../state/task.ts';
import type { Pruner } from '../tracker/pruner.ts';
import type { Listeners } from './listeners.ts';
import type { Credentials } from './plugins/credentials.ts';

export type Http = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  TypeBoxTypeProvider
>;

/** What routes compose their replies from. */
export interface Parts extends Services {
  credentials: Credentials;
  devices: Devices;
  push: Push;
  listeners: Listeners;
  hookStatus: HookStatus;
  receive: Receiver;
  outbox: Outbox;
  poller: Poller;
  control: Control;
  context: Context;
  relay: Relay;
  importOffer: ImportOffer;
  limits: Limits;
  reviewer: Pick<Reviewer, 'viewed'>;
  /** Reads a session's checkout here, or through the relay that it came by. */
  readerFor(session: Session): ChangeReader;
  pruner: Pruner;
  /** Acts on a session here, or through the relay that it came by. */
  perform: Perform;
  /** Starts a session here, or on the relay that it names. */
  startTask(task: Task & { machine?: string }, origin: ActionOrigin): Promise<JsonObject>;
  restore(origin: ActionOrigin): Promise<Restored>;
}

export type PageParts = Omit<Services, 'paths' | 'runInBackground'> &
  Pick<
    Parts,
    | 'credentials'
    | 'devices'
    | 'listeners'
    | 'hookStatus'
    | 'control'
    | 'context'
    | 'limits'
    | 'relay'
    | 'importOffer'
    | 'reviewer'
    | 'readerFor'
    | 'perform'
    | 'startTask'
    | 'restore'
  >;
