// How a CLI's calls and requests read to a person, and how they read when its adapter does not say.

import { isObject, type JsonObject, textOf } from '../lib/json.ts';
import { relativePath } from '../lib/text.ts';
import type { Call } from '../state/story-calls.ts';
import type { DiffLine, RequestView } from '../state/view-schema.ts';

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
  /** As far as its input tells, without a look at the file. */
  diff?: DiffLine[];
  /** What that diff may leave out. */
  caveat?: string;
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

export interface FileEdit {
  path: string;
  /** The texts to compare, given the file's own, which is empty for a new file. Undefined if the edit does not fit it. */
  apply(text: string): [before: string, after: string] | undefined;
}

export interface Describe {
  call(call: Call, directory: string | null): CallDescription;
  request(request: Pick<RequestView, 'reason' | 'tool_name' | 'tool_input'>): RequestDescription;
  /** The change to a file that a request asks for, if it asks for one. */
  edit?(tool: string, input: JsonObject): FileEdit | undefined;
  grant?(grant: JsonObject): Grant;
  /** The words on the button that approves a plan into a permission mode. */
  planMode?(mode: string): string;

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
