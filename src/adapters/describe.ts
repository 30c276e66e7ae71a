// How a CLI's calls and requests read to a person, and how they read when its adapter does not say.

import { isObject, type JsonObject, textOf } from '../lib/json.ts';
import { relativePath } from '../lib/text.ts';
import type { Call } from '../state/story-calls.ts';
import type { RequestView } from '../state/view-schema.ts';

export interface DiffLine {
  /** A gap stands between two parts of a file. */
  kind: 'added' | 'removed' | 'same' | 'gap';
  text: string;
  /** Its number in the new file, if that is known. */
  number?: number;
}

export interface Block {
  label: string;
  text: string;
  style: 'code' | 'error' | 'text';
}

export interface CallDescription {
  subject: string;
  diff: DiffLine[];
  /** What it was asked to do, unless the diff shows that. */
  input: Block[];
  /** Its result or error, or nothing if the rest says it all. */
  output: string;
}

export interface Question {
  text: string;
  header: string | undefined;
  multiple: boolean;
  options: { label: string; description: string | undefined; preview: string | undefined }[];
}

export interface RequestDescription {
  command?: string;
  note?: string;
  path?: string;
  diff?: DiffLine[];
  questions?: Question[];
  plan?: string;
  /** The MCP server that asks. */
  server?: string;
  /** The fields of its input that the above stand for. The others are shown as they are. */
  covers: string[];
}

/** One thing that "always allow" grants, with how far it reaches. */
export interface Grant {
  what: string[];
  isFolder: boolean;
  scope: string;
}

export interface Describe {
  call(call: Call, directory: string | null): CallDescription;
  request(request: Pick<RequestView, 'reason' | 'tool_name' | 'tool_input'>): RequestDescription;
  grant?(grant: JsonObject): Grant;
  /** The name of a tool's icon. */
  icon?(tool: string): string | undefined;
}

export const PLAIN_DESCRIBE: Describe = {
  call: ({ subject, input, result }, directory) => ({
    subject: relativePath(subject, directory),
    diff: [],
    input: [inputBlock(input)],
    output: plainText(result),
  }),
  request: () => ({ covers: [] }),
};

export function inputBlock(input: JsonObject): Block {
  const fields = Object.entries(input).map(
    ([name, value]) => `${name}: ${textOf(value) ?? JSON.stringify(value, null, 2)}`,
  );
  return { label: 'Input', text: fields.join('\n'), style: 'code' };
}

export function plainText(value: unknown): string {
  if (value === undefined || value === null || (isObject(value) && Object.keys(value).length === 0)) return '';
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2);
}
