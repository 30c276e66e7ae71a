// What machines and hubs say to each other through a broker, around the messages of protocol.ts.

import { type Static, Type } from 'typebox';
import { Milliseconds } from '../../../state/view-schema.ts';
import { type Act, type Batch, MachineId, type Result, reader, type Welcome } from '../protocol.ts';

export const STREAM = 'HEADSPACE';
export const BEAT_MS = 5000;
/** A machine or a hub that has said nothing for this long has gone. */
export const SILENCE_MS = 3 * BEAT_MS;

/** Only `events` is stored. A machine publishes to all but `orders`, which hubs publish to. */
export const subjectOf = (kind: 'events' | 'presence' | 'orders' | 'results' | 'inbox', name: string): string =>
  `headspace.${kind}.${name}`;

/** The broker vouches for this, as it does for nothing in a message. */
export const nameIn = (subject: string): string => subject.split('.')[2] ?? '';

export const subjectName = (label: string): string => label.replace(/[^\w-]/g, '-').slice(0, 64);

const Count = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
const StartId = Type.String({ maxLength: 64 });

const sender = {
  protocol: Count,
  /** The id of its database. A machine that is made anew under its name has another. */
  origin: MachineId,
  start: StartId,
  /** Counts the batches of one start. */
  number: Count,
  now: Milliseconds,
};

const Parcel = Type.Object({
  ...sender,
  /** The event before its first. */
  after: Count,
  /** How long the broker took to acknowledge the batch before. That bounds the difference between their clocks. */
  lastTripMs: Type.Optional(Type.Number({ minimum: 0 })),
  starts: Type.Array(Type.Object({ start: StartId, seq: Count, revision: Count }), { maxItems: 100 }),
  /** The machine's earlier start that saved the cursor from which this start sends. */
  resumes: Type.Optional(StartId),
  batch: Type.Unknown(),
});

/** Its `number` is that of the last batch which the broker has stored. */
const Presence = Type.Object({ ...sender, online: Type.Boolean(), allowControl: Type.Boolean() });

export type Parcel = Static<typeof Parcel>;
export type Presence = Static<typeof Presence>;

/** `origin` keeps it from another machine that has the same name. */
export type Order = { hub: string; origin?: string } & (
  | Act
  | Welcome
  | { type: 'away'; on: boolean }
  | { type: 'roll-call' }
);

export type Said = (Parcel & { batch: Batch }) | Presence | Order | Result;

export const readParcel = reader(Parcel);
export const readPresence = reader(Presence);
