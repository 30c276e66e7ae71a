import { HttpError, messageOf } from './errors.ts';
import { withoutBom } from './json.ts';
import { DEEPEST, measure } from './json-depth.ts';

export const LARGEST_BODY = 32 * 1024 * 1024;
// Parsed, 32 MB of tiny values would take a gigabyte, and hold up every hook for seconds.
const MOST_VALUES = 1_000_000;

/** Reads the JSON of a request or an outbox file, or throws the HttpError that names what is wrong with it. */
export function parseBody(text: string): unknown {
  if (text === '') return undefined;
  const { depth, values } = measure(text);
  if (depth > DEEPEST) throw new HttpError(400, `body: expected JSON at most ${DEEPEST} levels deep`);
  if (values > MOST_VALUES) throw new HttpError(400, 'body: expected JSON with at most a million values');
  try {
    return JSON.parse(withoutBom(text));
  } catch (error) {
    throw new HttpError(400, `body: expected valid JSON (${messageOf(error)})`);
  }
}
