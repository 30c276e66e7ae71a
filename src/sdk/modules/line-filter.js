import { LARGEST_EVENT } from './transports.js';

/** @import { ErrorLog } from './errors.js' */

// Our own lines start like this, so they are found even behind output that has no newline yet.
export const MARK = '{"headspace":{';

/**
 * Takes the event lines out of a stream and gives back the rest, holding only what may still become an event.
 * Its strings are latin1, one character a byte, so that any bytes come out as they went in.
 * @param {(line: string) => boolean} take Says whether a line was an event.
 * @param {ErrorLog} errors
 */
export function createLineFilter(take, errors) {
  const openers = ['{', '\xef\xbb\xbf{'];
  let [held, passed, halfCharacter] = ['', '', ''];
  let isLineStart = true;
  let isObject = false;

  /** @param {number} length */
  function pass(length) {
    passed += held.slice(0, length);
    held = held.slice(length);
    isLineStart &&= length === 0;
  }

  /** Passes on all that comes before the first place where an event could begin. */
  function passText() {
    const mayOpen = (/** @type {string} */ opener, at = 0) => opener.startsWith(held.slice(at, at + opener.length));
    const opener = isLineStart ? openers.find((start) => mayOpen(start)) : undefined;
    let start = opener ? 0 : held.indexOf('{');
    while (!opener && start !== -1 && !mayOpen(MARK, start)) start = held.indexOf('{', start + 1);
    pass(start === -1 ? held.length : start);
    isObject = held.startsWith(opener ?? MARK);
  }

  function endLine() {
    while (held && !(isObject && take(Buffer.from(held, 'latin1').toString()))) {
      const mark = held.indexOf(MARK, 1);
      pass(mark === -1 ? held.length : mark);
    }
    [held, isLineStart, isObject] = ['', true, false];
  }

  /** @type {(bytes: Buffer, isLast?: boolean) => Buffer} */
  function sift(bytes, isLast) {
    for (const piece of bytes.toString('latin1').split(/(?<=\n)/)) {
      held += piece;
      if (!isObject) passText();
      if (piece.endsWith('\n') || isLast) endLine();
      if (held.length <= LARGEST_EVENT) continue;
      errors.say('Passed on a line of more than 32 MB unread. If it was an event, that is lost.');
      pass(held.length);
      isObject = false;
    }
    const output = Buffer.from(passed, 'latin1');
    passed = '';
    return output;
  }

  return {
    /** @param {string | Uint8Array} chunk */
    write(chunk) {
      if (typeof chunk !== 'string') return sift(Buffer.from(chunk));
      // A string can be cut between the two halves of an emoji.
      const text = halfCharacter + chunk;
      halfCharacter = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
      return sift(Buffer.from(halfCharacter ? text.slice(0, -1) : text));
    },
    end: () => sift(Buffer.from(halfCharacter), true),
  };
}
