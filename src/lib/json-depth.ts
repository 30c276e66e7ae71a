export const DEEPEST = 200;

const BACKSLASH = 0x5c;

/** How deep JSON text nests, and about how many values it has. It reads the text, because parsing costs far more. */
export function measure(json: string): { depth: number; values: number } {
  let [level, depth, values] = [0, 0, 0];
  for (let index = 0; index < json.length; index++) {
    const char = json[index];
    if (char === '"') index = endOfString(json, index);
    else if (char === ']' || char === '}') level--;
    else if (char === '[' || char === '{') depth = Math.max(depth, ++level);
    if (char === ',' || char === '[' || char === '{') values++;
  }
  return { depth, values };
}

export const isTooDeep = (json: string, deepest = DEEPEST): boolean => measure(json).depth > deepest;

function endOfString(json: string, start: number): number {
  for (let end = json.indexOf('"', start + 1); end !== -1; end = json.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (json.charCodeAt(end - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return json.length;
}
