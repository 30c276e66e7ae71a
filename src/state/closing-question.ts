// Whether a reply ends by asking the user something, or for something.

import type { Block } from '../lib/markdown-blocks.ts';
import { oneLine } from '../lib/text.ts';
import {
  ANSWER,
  ASKS_FOR,
  COURTESY,
  DECISION,
  IS_STUCK,
  OPEN_QUESTION,
  PEOPLE,
  QUESTION_LEAD,
  QUESTION_MARK,
} from './asking-words.ts';

// How much may follow a question that still closes its reply.
const LONGEST_REMARK = 300;
const MOST_BLOCKS_AFTER = 6;
const LONGEST_QUESTION = 500;
// Of a huge paragraph only the end can matter.
const LONGEST_PROSE = 4000;

// What stands in code, quotation marks or an address is not the reply's own word.
const BORROWED =
  /(`+).+?\1|https?:\/\/\S*[^\s.,?!)]|"[^"\n]*"|“[^”\n]*”|„[^“\n]*“|«[^»\n]*»|「[^」\n]*」|(?<!\S)['‘][^'’\n]*['’](?!\w)/gu;
const SENTENCE = /[^\n]+?(?:[.!?؟\u037e]+[)\]]*(?=\s|$)|[。！？।]+[）]*|$)/gmu;

interface Sentence {
  shown: string;
  /** With what is borrowed blanked out, and no decoration around it. */
  own: string;
}

export function closingQuestion(blocks: Block[]): string | null {
  const after: Block[] = [];
  let remark = '';
  for (const block of blocks.slice(-MOST_BLOCKS_AFTER - 1).reverse()) {
    // A heading over a numbered list, such as "What changed?", leads a report.
    const following = block.kind === 'heading' ? after.map((other) => ({ ...other, isNumbered: false })) : after;
    const question = block.kind === 'list' ? askedInList(block) : askedIn(block.texts[0] ?? '', following, remark);
    if (question) return oneLine(question, LONGEST_QUESTION);
    // A heading with text under it opens a section, and whatever came before that did not close the reply.
    if (block.kind === 'heading' && after.some(({ kind }) => kind === 'paragraph')) return null;
    if (block.kind === 'paragraph') remark = `${block.texts[0]} ${remark}`;
    if (remark.length > LONGEST_REMARK) return null;
    after.unshift(block);
  }
  return null;
}

/** A list of questions. One that only happens to have a question among its items is a report. */
function askedInList({ texts }: Block): string | undefined {
  const asked = texts.map((text) => askedIn(text, [], ''));
  const questions = asked.filter((question) => question !== undefined);
  return asked.at(-1) || questions.length * 3 >= texts.length ? questions.join(' ') : undefined;
}

/** `after` are the blocks that follow the text, and `remark` is their prose. */
function askedIn(text: string, after: Block[], remark: string): string | undefined {
  const sentences = sentencesIn(text.slice(-LONGEST_PROSE));
  const last = sentences.findLastIndex(asks);
  const question = sentences[last];
  if (!question) return undefined;
  const rest = [...sentences.slice(last + 1).map(({ shown }) => shown), remark].join(' ').trim();
  if (rest.length > LONGEST_REMARK || isAnswered(question.own, rest, after)) return undefined;
  const first = sentences.findLastIndex((sentence, index) => index < last && !asks(sentence)) + 1;
  const options = /[:：]$/.test(question.own) && after[0]?.kind === 'list' ? after[0].texts.map(plain).join(' / ') : '';
  return [...sentences.slice(first, last + 1).map(({ shown }) => shown), options].join(' ');
}

const asks = ({ own }: Sentence): boolean =>
  QUESTION_MARK.test(own) ||
  QUESTION_LEAD.test(own) ||
  (ASKS_FOR.test(own) && (DECISION.test(own) || !COURTESY.test(own)));

/** "Why did it fail? The cache was stale." One that names the user, offers numbered options or says what is missing is real. */
function isAnswered(question: string, rest: string, after: Block[]): boolean {
  if (!QUESTION_MARK.test(question) || (rest === '' && after.length === 0)) return false;
  const isToUser = PEOPLE.test(question);
  if (!isToUser && ANSWER.test(plain(rest))) return true;
  const hasOptions = after[0]?.isNumbered === true;
  return OPEN_QUESTION.test(question) && !isToUser && !hasOptions && !IS_STUCK.test(rest);
}

function sentencesIn(markdown: string): Sentence[] {
  const shown = markdown
    .replace(/\*\*|__|(?<!\w)[*_](?=\S)|(?<=\S)[*_](?!\w)/g, '')
    .replace(/\[([^\]\n]*)\]\([^)\n]*\)/g, '$1');
  const own = shown
    .replace(BORROWED, (borrowed) => 'x'.repeat(borrowed.length))
    // A line that was only wrapped goes on in small letters, and an abbreviation ends no sentence.
    .replace(/\n(?=\p{Ll})|(?<=\b(?:e\.g|i\.e|vs|etc))\.(?= [^\p{Lu}])/gu, ' ');
  return [...own.matchAll(SENTENCE)]
    .map(({ 0: words, index }) => ({
      shown: shown
        .slice(index, index + words.length)
        .replaceAll('`', '')
        .trim(),
      own: words.replace(/^[^\p{L}¿]+|(?:\s|\p{Extended_Pictographic}|\ufe0f){1,20}$/gu, ''),
    }))
    .filter((sentence) => sentence.own !== '');
}

const plain = (markdown: string): string => markdown.replace(/[*`]/g, '').trim();
