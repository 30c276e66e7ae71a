import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { codeOf, messageOf, UserError } from '../lib/errors.ts';
import { isObject, type JsonObject, kindOf, objectOf } from '../lib/json.ts';
import { findValidationError, type ValidationError } from '../lib/validate.ts';
import { type Environment, type Paths, shippedFile } from './paths.ts';
import { findRuleConflict } from './rules.ts';
import { type Config, ConfigSchema, isBrokerUrl } from './schema.ts';

export interface Flags {
  host?: string;
  port?: string;
}

interface Override {
  path: string[];
  value: unknown;
  origin: string;
}

const SPECIAL_SPACE = /[\u00a0\u2000-\u200b\u202f\u205f\u3000]/g;
const SPACES_TRIED = 50;

/** The defaults, then the user's file, the environment and the flags. Rules may name the hooks in `hookNames`. */
export function loadConfig(paths: Paths, env: Environment, hookNames: string[], flags: Flags = {}): Config {
  const text = readText(paths.config);
  const faultIn = (variant: string): string | undefined => {
    try {
      return void configFrom(variant, paths, env, hookNames, flags);
    } catch (error) {
      return messageOf(error).replace(SPECIAL_SPACE, ' ');
    }
  };
  try {
    return configFrom(text, paths, env, hookNames, flags);
  } catch (error) {
    // YAML takes such a space for a letter, so the fault shows somewhere else. One that is harmless changes nothing.
    const plain = text.replace(SPECIAL_SPACE, ' ');
    const plainFault = faultIn(plain);
    const found = [...text.matchAll(SPECIAL_SPACE)]
      .slice(0, SPACES_TRIED)
      .find(({ index }) => faultIn(plain.slice(0, index) + text.charAt(index) + plain.slice(index + 1)) !== plainFault);
    if (!found) throw error;
    const lines = text.slice(0, found.index + 1).split('\n');
    const code = found[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
    throw new UserError(
      `Cannot read ${paths.config}: line ${lines.length}, column ${lines.at(-1)?.length} has a no-break or other special space (U+${code}). Type a plain space there.`,
    );
  }
}

function configFrom(text: string, paths: Paths, env: Environment, hookNames: string[], flags: Flags): Config {
  const defaults = shippedFile('config/default.yaml');
  // With no prototype, a key such as "constructor" is unknown like any other.
  const settings: JsonObject = Object.assign(Object.create(null), readYaml(defaults, readText(defaults)));
  const overrides = [...fromFile(paths.config, text, settings), ...fromEnvironment(env, settings), ...fromFlags(flags)];
  for (const { path, value } of overrides) {
    const [section = '', key] = path;
    settings[section] = key === undefined ? value : { ...objectOf(settings[section]), [key]: value };
  }
  const fault = findValidationError(ConfigSchema, settings) ?? findConflict(settings as Config, hookNames);
  if (!fault) return settings as Config;
  const blamed =
    overrides.findLast(({ path }) => path.every((part, index) => part === fault.path[index])) ??
    overrides.findLast(({ path }) => fault.problem.includes(path.join('.')));
  throw new UserError(
    `Bad setting ${fault.path.join('.')}: ${fault.problem} (from ${blamed?.origin ?? 'the defaults'})`,
  );
}

function findConflict(
  { server, context, relay, fleet, rules }: Config,
  hookNames: string[],
): ValidationError | undefined {
  if (context.yellow > context.orange || context.orange > context.red) {
    const got = `${context.yellow}, ${context.orange} and ${context.red}`;
    return {
      path: ['context'],
      problem: `expected context.yellow, context.orange and context.red in rising order, got ${got}`,
    };
  }
  if (server.public_url && !URL.canParse(server.public_url))
    return { path: ['server', 'public_url'], problem: 'expected an address with a valid host and port' };
  if (relay.url && !isBrokerUrl(relay.url) && !relay.token) {
    return { path: ['relay', 'token'], problem: "expected the hub's ingest token beside relay.url, got nothing" };
  }
  for (const [section, { url }] of Object.entries({ relay, fleet }))
    if (url && !(isBrokerUrl(url) ? url.split(',') : [url]).every((each) => URL.canParse(each)))
      return { path: [section, 'url'], problem: 'expected an address with a valid host and port' };
  if (relay.token && /[^!-~]/.test(relay.token))
    return { path: ['relay', 'token'], problem: "expected the hub's ingest token, which has only ASCII characters" };
  return findRuleConflict(rules, hookNames);
}

function fromFile(file: string, text: string, defaults: JsonObject): Override[] {
  return Object.entries(readYaml(file, text)).flatMap(([section, value]): Override[] => {
    // A heading whose lines are all commented out.
    if (value === null && section in defaults) return [];
    if (!isObject(value) || !isObject(defaults[section])) return [{ path: [section], value, origin: file }];
    return Object.entries(value).map(([key, inner]) => ({ path: [section, key], value: inner, origin: file }));
  });
}

function fromEnvironment(env: Environment, defaults: JsonObject): Override[] {
  return Object.entries(defaults).flatMap(([section, keys]) =>
    Object.entries(objectOf(keys)).flatMap(([key, usual]) => {
      const name = `HEADSPACE_${section}_${key}`.toUpperCase();
      const text = env[name];
      return text ? [{ path: [section, key], value: readLike(usual, text), origin: name }] : [];
    }),
  );
}

function fromFlags({ host, port }: Flags): Override[] {
  return [
    ...(host === undefined ? [] : [{ path: ['server', 'host'], value: host, origin: '--host' }]),
    ...(port === undefined ? [] : [{ path: ['server', 'port'], value: readLike(0, port), origin: '--port' }]),
  ];
}

/** Reads text as the kind of value that its default is. What does not fit stays text, for the schema to refuse. */
function readLike(usual: unknown, text: string): unknown {
  if (usual === null) return text === 'null' ? null : text;
  if (typeof usual === 'string') return text;
  try {
    return parse(Array.isArray(usual) && !text.startsWith('[') ? `[${text}]` : text);
  } catch {
    return text;
  }
}

function readText(file: string): string {
  try {
    return decode(readFileSync(file));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return '';
    throw new UserError(`Cannot read ${file}: ${messageOf(error).trim()}`);
  }
}

function readYaml(file: string, text: string): JsonObject {
  let document: unknown;
  try {
    document = parse(text, { logLevel: 'error' });
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${messageOf(error).trim()}`);
  }
  if (document === null || isObject(document)) return document ?? {};
  throw new UserError(`Cannot read ${file}: expected sections such as "server:", got ${kindOf(document)}`);
}

// Notepad and PowerShell save UTF-16 with a byte order mark.
function decode(bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
}
