export const DEEPEST = 200;

const BACKSLASH = 0x5c;

/** Whether JSON text nests deeper than we walk. It reads the text, because parsing such a thing costs far more. */
export function isTooDeep(json: string, deepest = DEEPEST): boolean {
  let depth = 0;
  for (let index = 0; index < json.length; index++) {
    const char = json[index];
    if (char === '"') index = endOfString(json, index);
    else if (char === ']' || char === '}') depth--;
    else if ((char === '[' || char === '{') && ++depth > deepest) return true;
  }
  return false;
}

function endOfString(json: string, start: number): number {
  for (let end = json.indexOf('"', start + 1); end !== -1; end = json.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (json.charCodeAt(end - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return json.length;
}
