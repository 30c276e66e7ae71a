// A session that the user asks Headspace to start.

import { type Static, Type } from 'typebox';
import { LONGEST_TEXT } from './action.ts';

const { Optional } = Type;
const name = (pattern: string, description: string): Type.TOptional<Type.TString> =>
  Optional(Type.String({ pattern, description }));

export const PromptSchema = Type.String({
  maxLength: LONGEST_TEXT,
  pattern: '^[^\\0]*$',
  description: `text of at most ${LONGEST_TEXT} characters, none of them NUL`,
});

export const TaskSchema = Type.Object(
  {
    cwd: Type.String({
      maxLength: 4096,
      pattern: '^(/|~/|~$)[^\\0]*$',
      description: "a folder's full path, from / or ~",
    }),
    prompt: Optional(PromptSchema),
    cli: name('^[a-z][a-z0-9-]{0,39}$', "a CLI's name, such as claude"),
    worktree: name('^\\w[\\w.-]{0,63}$', 'a name of up to 64 letters, digits, dots and dashes'),
    model: name('^\\w[\\w.:/@\\[\\]-]{0,299}$', "a model's name, such as sonnet"),
    permission_mode: name('^\\w{1,40}$', 'a permission mode, such as plan'),
    request_id: name('^[\\w-]{1,100}$', 'up to 100 letters, digits and dashes that tell this task from a repeat of it'),
  },
  { additionalProperties: false },
);

export type Task = Static<typeof TaskSchema>;
