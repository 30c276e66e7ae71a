// How a prompt is put so that Claude Code takes all of it as words for the model.
import { HttpError } from '../../../lib/errors.ts';
import { maskCredentials } from '../../../lib/sanitize.ts';

// The input box runs these as a shell command, a background task, a slash command or an exit. A path is none.
const COMMAND = /^([!&]|\/(?![\w.-]+\/)|(exit|quit|:w?q!?)$)/i;
// A paste of 4 lines or 800 characters is wrapped in <pasted_content>, and the model reads it as a quotation.
const PIECE = /(?:[^\n]{0,150}\n){1,2}|[^\n]{1,300}/gu;
// The box abridges longer text, which can then no longer be checked.
const LONGEST_TYPED = 8000;
const COMPARED = 200;

/** Throws a 400 for text that cannot be sent. */
export function sendable(given: string): string {
  const text = given.toWellFormed().replace(/\r\n?/g, '\n').trim();
  if (text === '') throw new HttpError(400, 'text: expected a prompt, got only white space');
  const control = /[^\P{Cc}\n\t]/u.exec(text)?.[0];
  if (control) {
    const code = control.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
    throw new HttpError(400, `text: expected no control characters, which a terminal takes for keys, got U+${code}`);
  }
  return text;
}

/** A prompt as it is typed. A leading space would not do: some versions trim it, and then run the command. */
export const typeable = (text: string): string =>
  COMMAND.test(text.replace(/^[\p{Cf}\s]+/u, '')) ? `\\${text}` : text;

/** The pastes that make up a prompt. Without the last space, Enter would complete an @name, or continue after a \. */
export function piecesOf(text: string): string[] {
  return text.length > LONGEST_TYPED ? [`${text} `] : (`${text} `.match(PIECE) ?? []);
}

/** Whether the input box shows what was typed and nothing else. It wraps lines, and scrolls when it is full. */
export function shows(box: string, typed: string): boolean {
  if (box === '') return false;
  const attachments = /\[(?:Pasted text|Image) #\d+[^\]]*\]/;
  const parts = box.split(attachments).map(lettersOf);
  const letters = lettersOf(typed);
  if (parts.length > 1) return parts.every((part) => letters.includes(part));
  const [shown = ''] = parts;
  return letters.endsWith(shown) && (shown !== '' || letters === '');
}

/** Whether a prompt that Claude Code reported, masked and clipped as we keep it, is this one. */
export function isReportOf(reported: string, text: string): boolean {
  const start = (words: string): string =>
    lettersOf(words.slice(0, 4 * COMPARED))
      .replace(/^\\/, '')
      .slice(0, COMPARED);
  const told = start(reported.replace(/<\/?pasted_content[^>]*>/g, ''));
  return told === start(maskCredentials(text));
}

/** What survives a terminal: white space is rearranged, and the width of an emoji is anyone's guess. */
const lettersOf = (text: string): string => text.normalize().replace(/[^!-~\p{L}\p{N}]/gu, '');
