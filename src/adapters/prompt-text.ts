// How a prompt is put so that a CLI takes it as words for the model, and how it is known again.
import { HttpError } from '../lib/errors.ts';
import { maskCredentials } from '../lib/sanitize.ts';

// An input box runs these as a shell command, a background task, a slash command or an exit. A path is none.
const COMMAND = /^([!&]|\/(?![\w.-]+\/)|(exit|quit|:w?q!?)$)/i;
const COMPARED = 200;
// In a long paste, a CLI attaches an image whose path has a line of its own, and leaves a mark.
const IMAGE = /\[Image #\d+\]|^['"]?[/~].*\.(?:png|jpe?g|gif|webp)['"]? *$/gim;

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

/** Whether a prompt that a CLI reported, masked and clipped as we keep it, is this one. */
export function isReportOf(reported: string, text: string): boolean {
  const start = (words: string): string =>
    lettersOf(words.slice(0, 4 * COMPARED))
      .replace(/^\\/, '')
      .slice(0, COMPARED);
  const [told, sent] = [reported.replace(/<\/?pasted_content[^>]*>/g, ''), maskCredentials(text)];
  if (start(told) === start(sent)) return true;
  const words = told.includes('[Image #') ? start(told.replace(IMAGE, '')) : '';
  return words !== '' && words === start(sent.replace(IMAGE, ''));
}

/** What survives a terminal: white space is rearranged, and the width of an emoji is anyone's guess. */
export const lettersOf = (text: string): string => text.normalize().replace(/[^!-~\p{L}\p{N}]/gu, '');
