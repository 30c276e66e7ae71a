import { Type } from 'typebox';
import { SESSION_ID_PATTERN } from '../state/session.ts';

/** The event that `headspace doctor` sends through a real handler. It is logged, and makes no card. */
export const PROBE_EVENT = 'HeadspaceProbe';

const path = Type.Optional(
  Type.Union([Type.String({ maxLength: 4096 }), Type.Null()], { description: 'a path as a string' }),
);

const fields = {
  session_id: Type.String({
    pattern: SESSION_ID_PATTERN,
    description: 'a string of up to 200 letters, digits and _ . : @ -',
  }),
  cwd: path,
  working_directory: path,
  transcript_path: path,
};

const description = "a JSON object: Claude Code's hook payload";

/** Only what Headspace relies on is checked. Every other field is kept, and read if it has the expected type. */
export const PayloadSchema = Type.Object(fields, { description });

export const NamedPayloadSchema = Type.Object(
  {
    ...fields,
    hook_event_name: Type.String({
      pattern: '^(?!(StateChange|Action)$)[\\w.:-]{1,100}$',
      description: "an event's name, such as Stop (StateChange and Action are Headspace's own)",
    }),
  },
  { description },
);
