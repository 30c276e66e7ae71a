// The CLIs' tools for asking the user have much the same input.

import { HttpError } from '../lib/errors.ts';
import { type JsonObject, objectsOf, textOf } from '../lib/json.ts';
import { oneLine } from '../lib/text.ts';
import type { Answer } from '../state/action.ts';
import type { Question } from './describe.ts';

/** A value that should have been text is shown as it came. */
export const wordsOf = (value: unknown): string => textOf(value) ?? JSON.stringify(value) ?? '?';

export const questionOf = ({ question, header, multiSelect, options }: JsonObject): Question => ({
  text: question === undefined ? '' : wordsOf(question),
  header: textOf(header),
  multiple: multiSelect === true,
  options: objectsOf(options).map(({ label, description, preview }) => ({
    label: wordsOf(label),
    description: textOf(description),
    preview: textOf(preview),
  })),
});

/** Each question with what was chosen. Throws a 400 unless each has its answer. */
export function choicesFor(questions: JsonObject[], answers: Answer['answers'] = {}): [JsonObject, string[]][] {
  const given = new Map(Object.entries(answers));
  const stray = [...given.keys()].find((text) => !questions.some(({ question }) => question === text));
  if (stray !== undefined) throw new HttpError(400, `answers: "${oneLine(stray)}" is not one of the questions`);
  return questions.map((asked) => {
    const text = String(asked.question);
    const choices = [given.get(text) ?? []].flat().filter((choice) => choice.trim() !== '');
    if (choices.length === 0) throw new HttpError(400, `answers: expected an answer to "${oneLine(text)}"`);
    if (choices.length > 1 && asked.multiSelect !== true)
      throw new HttpError(400, `answers: expected one answer to "${oneLine(text)}", got ${choices.length}`);
    return [asked, choices];
  });
}
