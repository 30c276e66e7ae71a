// What a mod and the server say to each other. docs/mod.md describes it, and a released version never changes.

import { type Static, Type } from 'typebox';
import { nullable } from '../../lib/schema.ts';
import type { Message } from '../../state/action.ts';
import { SESSION_ID_PATTERN } from '../../state/session.ts';
import { Milliseconds } from '../../state/view-schema.ts';

const { Optional } = Type;

const OutcomeSchema = Type.Object({
  /** `refused` is for what the keyboard could still do. */
  status: Type.Enum(['done', 'refused', 'failed']),
  detail: Optional(Type.String({ maxLength: 2000 })),
});

const UsageSchema = Type.Object({
  window: Optional(Type.Number({ minimum: 0, maximum: 1e9 })),
  limits: Type.Array(
    Type.Object({
      kind: Type.String({ pattern: '^[\\w.-]{1,60}$' }),
      percentUsed: Type.Number({ minimum: 0, maximum: 1e6 }),
      resetsAt: Optional(nullable(Type.String({ maxLength: 60 }))),
    }),
    { maxItems: 10 },
  ),
  readAt: Milliseconds,
  spent: Optional(
    Type.Object({ since: Milliseconds, at: Milliseconds, dollars: Type.Number({ minimum: 0, maximum: 1e9 }) }),
  ),
});

export const ModMessageSchema = Type.Object({
  /** Tells one process from another, whichever session it runs. */
  instance: Type.String({ maxLength: 64 }),
  session_id: Type.String({ pattern: SESSION_ID_PATTERN, description: "a session's id" }),
  isInteractive: Type.Boolean(),
  /** Its latest orders by id, with null for those under way. */
  outcomes: Type.Record(Type.String(), nullable(OutcomeSchema), { maxProperties: 100 }),
  /** A poll may be held until there is an order. */
  waits: Optional(Type.Boolean()),
  /** The poll that is being held is to end. */
  releases: Optional(Type.Boolean()),
  usage: Optional(UsageSchema),
  retries: Optional(Type.Integer({ minimum: 1, maximum: 1e6 })),
});

export type ModMessage = Static<typeof ModMessageSchema>;
export type Outcome = Static<typeof OutcomeSchema>;

export interface Order extends Partial<Pick<Message, 'text' | 'when'>> {
  id: string;
  kind: 'prompt' | 'command' | 'interrupt';
}

export type SentOrder = Order & { session_id: string; expiresAt: number };
