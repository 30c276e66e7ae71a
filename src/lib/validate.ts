import type { TSchema } from 'typebox';
import { Check, Compile, type Validator } from 'typebox/schema';
import { HttpError } from './errors.ts';
import { isObject, type JsonObject, objectOf } from './json.ts';
import { clip } from './text.ts';

export interface ValidationError {
  path: string[];
  problem: string;
}

/** The innermost value that does not fit, told in the words of its schema's description. */
export function findValidationError(schema: TSchema, value: unknown, path: string[] = []): ValidationError | undefined {
  if (Check(schema, value)) return undefined;
  const shape = objectOf(schema);
  const inner = Array.isArray(value) ? faultInList(shape, value, path) : faultInSection(shape, value, path);
  const got =
    value === undefined
      ? 'nothing'
      : clip(typeof value === 'number' ? `${value}` : JSON.stringify(value).replace(/(?<=:\/\/).*@/, '…@'), 80);
  return inner ?? { path, problem: `expected ${shape.description ?? shape.type}, got ${got}` };
}

function faultInList({ items }: JsonObject, list: unknown[], path: string[]): ValidationError | undefined {
  if (!isObject(items)) return undefined;
  return list.map((item, index) => findValidationError(items, item, [...path, String(index)])).find(Boolean);
}

function faultInSection(shape: JsonObject, section: unknown, path: string[]): ValidationError | undefined {
  if (shape.type !== 'object' || !isObject(section)) return undefined;
  const known = objectOf(shape.properties);
  const anyKey = Object.values(objectOf(shape.patternProperties))[0];
  const required: string[] = Array.isArray(shape.required) ? shape.required : [];
  for (const key of new Set([...Object.keys(section), ...required])) {
    const schema = Object.hasOwn(known, key) ? known[key] : anyKey;
    if (schema === undefined && shape.additionalProperties !== false) continue;
    const fault = isObject(schema)
      ? findValidationError(schema, section[key], [...path, key])
      : { path: [...path, key], problem: `unknown key, expected one of ${Object.keys(known).join(', ')}` };
    if (fault) return fault;
  }
  return undefined;
}

/** A quick check of what a client sent, which gives the error that names the field and what was expected. */
export function checkerFor(schema: TSchema, whole: string): (value: unknown) => HttpError | undefined {
  // Most are never used, and compiling them all would slow each start.
  let compiled: Validator | undefined;
  return (value) => {
    compiled ??= Compile(schema);
    const fault = compiled.Check(value) ? undefined : findValidationError(schema, value);
    return fault && new HttpError(400, `${fault.path.join('.') || whole}: ${fault.problem}`);
  };
}
