// A fact's long values are mostly in its event's payload too. Each is stored and relayed once, as its path there.
import { isObject, type JsonObject, textOf } from '../lib/json.ts';
import type { LoggedEvent } from '../state/event.ts';
import type { Fact } from '../state/facts.ts';

type Path = string[];

type PackedFact = { kind: string; paths?: Record<string, Path> } & JsonObject;

export interface Packed {
  facts: PackedFact[];
  words: (string | Path)[];
}

const LONG_FIELDS = ['text', 'input', 'result'];
const DEEPEST_PATH = 3;
// A shorter text takes less room than its path.
const SHORTEST_SHARED = 40;

export function pack({ facts, words = [], data }: Pick<LoggedEvent, 'facts' | 'words' | 'data'>): Packed {
  const packFact = (fact: PackedFact): PackedFact => {
    let packed = fact;
    for (const field of LONG_FIELDS) {
      const path = pathTo(fact[field], data);
      if (!path) continue;
      if (packed === fact) packed = Object.assign({ paths: {} }, fact);
      packed[field] = undefined;
      if (packed.paths) packed.paths[field] = path;
    }
    return packed;
  };
  return { facts: facts.map(packFact), words: words.map((text) => pathTo(text, data) ?? text) };
}

/** With an empty payload, the long values stay undefined. */
export function unpack({ facts, words }: Packed, data: JsonObject): Pick<LoggedEvent, 'facts' | 'words'> {
  const valueAt = (path: Path): unknown =>
    path.reduce<unknown>(
      (value, key) => (isContainer(value) && Object.hasOwn(value, key) ? value[key] : undefined),
      data,
    );
  const unpackFact = ({ paths, ...fact }: PackedFact): Fact => {
    for (const field of LONG_FIELDS) if (paths?.[field]) fact[field] = valueAt(paths[field]);
    return fact as Fact;
  };
  return {
    facts: facts.map(unpackFact),
    words: words.flatMap((word) => textOf(typeof word === 'string' ? word : valueAt(word)) ?? []),
  };
}

const isContainer = (value: unknown): value is JsonObject => isObject(value) || Array.isArray(value);

function pathTo(wanted: unknown, within: JsonObject, depth = DEEPEST_PATH): Path | undefined {
  if (typeof wanted === 'string' ? wanted.length < SHORTEST_SHARED : !isContainer(wanted)) return undefined;
  for (const key in within) if (within[key] === wanted) return [key];
  for (const key in within) {
    const inner = within[key];
    const rest = depth > 1 && isContainer(inner) && pathTo(wanted, inner, depth - 1);
    if (rest) return [key, ...rest];
  }
  return undefined;
}
