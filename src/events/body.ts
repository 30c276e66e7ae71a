import { messageOf, Refusal } from '../errors.ts';
import { withoutBom } from '../json.ts';
import { DEEPEST, isTooDeep } from './depth.ts';

export const LARGEST_BODY = 32 * 1024 * 1024;

/** Reads the JSON of a request or an outbox file, or throws the Refusal that names what is wrong with it. */
export function parseBody(text: string): unknown {
  if (text === '') return undefined;
  if (isTooDeep(text)) throw new Refusal(400, `body: expected JSON at most ${DEEPEST} levels deep`);
  try {
    return JSON.parse(withoutBom(text));
  } catch (error) {
    throw new Refusal(400, `body: expected valid JSON (${messageOf(error)})`);
  }
}
