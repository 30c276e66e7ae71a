// How a prompt is put so that Claude Code takes all of it as words for the model.
import { lettersOf } from '../../prompt-text.ts';

// A paste of 4 lines or 800 characters is wrapped in <pasted_content>, and the model reads it as a quotation.
const PIECE = /(?:[^\n]{0,150}\n){1,2}|[^\n]{1,300}/gu;
// The box abridges longer text, which can then no longer be checked.
const LONGEST_TYPED = 8000;
// A pasted path to an image would be taken out of the text and attached. In two pieces it stays as it is.
const IN_IMAGE_PATH = /(?<=\.)(?=(?:png|jpe?g|gif|webp)\b)/i;
const FEWEST_IN_A_ROW = 20;

/** The pastes that make up a prompt. Without the last space, Enter would complete an @name, or continue after a \. */
export function piecesOf(text: string): string[] {
  return text.length > LONGEST_TYPED
    ? [`${text} `]
    : (`${text} `.match(PIECE) ?? []).flatMap((piece) => piece.split(IN_IMAGE_PATH));
}

/** How many rows a text can take in the box. In the classic layout the box grows, and its top leaves the screen. */
export const mostRows = (text: string): number =>
  text.length > LONGEST_TYPED ? 1 : text.split('\n').length + Math.ceil(text.length / FEWEST_IN_A_ROW);

/** Whether the input box, which wraps lines, shows what was typed and nothing else. */
export function shows(box: string, typed: string, isScrolled = false): boolean {
  if (box === '') return false;
  const attachments = /\[(?:Pasted text|Image) #\d+[^\]]*\]/;
  const parts = box.split(attachments).map(lettersOf);
  const letters = lettersOf(typed);
  if (parts.length > 1) return parts.every((part) => letters.includes(part));
  const [shown = ''] = parts;
  return shown === letters || (isScrolled && shown !== '' && letters.endsWith(shown));
}
