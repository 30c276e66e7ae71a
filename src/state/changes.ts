// What git says of a session's checkout. A relay sends these, so each has a schema.

import { type Static, Type } from 'typebox';
import { nullable, NullableText as text } from '../lib/schema.ts';
import type { Session } from './session.ts';

const count = Type.Integer({ minimum: 0 });

const COUNTS = { files: count, insertions: count, deletions: count };

export const ChangeSummarySchema = Type.Object({
  ...COUNTS,
  uncommitted: Type.Boolean(),
  ahead: count,
  incomplete: Type.Boolean({ description: 'There are more changes than were counted.' }),
  conflicts_with: Type.Array(Type.Integer(), { description: 'The agents whose work may not merge with its own.' }),
});

export const ConflictSchema = Type.Object({
  /** Null for the main branch, which `branch` then names. */
  agent_id: nullable(Type.Integer()),
  branch: text,
  /** Their commits would not merge; or both change these files, and one has not committed. */
  kind: Type.Enum(['commits', 'uncommitted']),
  paths: Type.Array(Type.String()),
  more: count,
});

export const ChangedFileSchema = Type.Object({
  path: Type.String(),
  status: Type.Enum(['added', 'modified', 'deleted', 'renamed']),
  insertions: count,
  deletions: count,
  renamed_from: text,
  kind: Type.Enum(['text', 'binary', 'generated', 'symlink', 'submodule']),
  /** Such as "100644 → 100755". */
  mode_change: text,
  written_by_session: Type.Boolean(),
  version: Type.String({ description: 'It changes when the file does.' }),
});

export const ChangesSchema = Type.Object({
  base: Type.Union([Type.String(), Type.Null()], {
    description: 'The commit that is compared with; null before the first.',
  }),
  base_kind: Type.Enum(['merge_base', 'session_start', 'head']),
  main_branch: text,
  files: Type.Array(ChangedFileSchema),
  totals: Type.Object(COUNTS),
  incomplete: Type.Boolean({ description: 'There are more changes than are listed.' }),
  shared_with: Type.Array(Type.Integer(), {
    description: 'The other agents that have run in this checkout meanwhile.',
  }),
  dirty_at_start: Type.Integer({
    description: 'How many files were seen to have uncommitted changes as the session began.',
  }),
  notes: Type.Array(Type.String()),
});

export const PatchSchema = Type.Object({ text: Type.String(), isCut: Type.Boolean() });

const FilePath = Type.String({ maxLength: 4096, pattern: '^[^\\0]+$', description: "a file's path" });

export const PatchQuestionSchema = Type.Object({
  base: Type.Optional(Type.String({ pattern: '^[\\da-f]{40,64}$', description: "a commit's hash" })),
  path: FilePath,
  from: Type.Optional(FilePath),
});

export type ChangeSummary = Static<typeof ChangeSummarySchema>;
export type Conflict = Static<typeof ConflictSchema>;
export type ChangedFile = Static<typeof ChangedFileSchema>;
export type Changes = Static<typeof ChangesSchema>;
export type Patch = Static<typeof PatchSchema>;
export type PatchQuestion = Static<typeof PatchQuestionSchema>;

/** Reads a session's checkout, on whichever machine that is. Each rejects with an HttpError that says why it cannot. */
export interface ChangeReader {
  changes(session: Session, uncommittedOnly: boolean): Promise<Changes>;
  patch(session: Session, question: PatchQuestion): Promise<Patch>;
}
