// Codex's tools. The daemon and the transcript spell one item in two ways, and both are read here.

import { fileURLToPath } from 'node:url';
import { amountOf, type JsonObject, objectOf, objectsOf, textOf } from '../../lib/json.ts';
import { shellWord } from '../../lib/shell.ts';
import { labelOf, oneLine } from '../../lib/text.ts';
import type { CallFields, CallOutcome, Category } from '../../state/facts.ts';
import { isCheck } from '../checks.ts';
import type { EventNames } from '../events.ts';

export const SHELL_TOOL = 'exec_command';
export const PATCH_TOOL = 'apply_patch';
export const QUESTION_TOOL = 'request_user_input';
/** It runs JavaScript that calls the others. */
export const SCRIPT_TOOL = 'exec';

/** Those of its hooks. */
export const EVENT_NAMES: EventNames = {
  prompt: 'UserPromptSubmit',
  callStart: 'PreToolUse',
  callEnd: 'PostToolUse',
  request: 'PermissionRequest',
  turnEnd: 'Stop',
  compaction: 'PostCompact',
};

const TOOLS: [pattern: RegExp, category: Category, icon: string][] = [
  [/^mcp__/, 'mcp', 'plug'],
  [/^(exec_command|shell|shell_command|write_stdin)$/, 'shell', 'terminal'],
  [/^exec$/, 'other', 'terminal'],
  [/^apply_patch$/, 'edit', 'pencil'],
  [/^view_image$/, 'read', 'file-text'],
  [/^web_search$/, 'web', 'globe'],
  [/^spawn_agent$/, 'delegate', 'bot'],
  [/^update_plan$/, 'other', 'list-checks'],
  [/^request_user_input$/, 'question', 'message-circle-question-mark'],
];
const SUBJECT_FIELDS = ['query', 'path', 'message', 'task_name'];
// Any other program of that name could do more than run the script.
const SYSTEM_SHELL = '(?:(?:/usr(?:/local)?|/opt/homebrew)?/bin/)?(?:ba|z)?sh';
const IS_SHELL = new RegExp(`^${SYSTEM_SHELL}$`);
const IN_SHELL = new RegExp(`^${SYSTEM_SHELL} -l?c (?:'([^']*)'|"([^"\\\\$\`]*)"|([\\w./-]+))$`);

export interface ToolCall {
  id: string;
  tool: string;
  input: JsonObject;
}

export interface Change {
  path: string;
  kind: string;
  /** A new file's text, or the hunks of an update. */
  diff?: string;
  move_path?: string;
}

export const iconOf = (tool: string): string | undefined => TOOLS.find(([pattern]) => pattern.test(tool))?.[2];

export function callOf({ id, tool, input }: ToolCall): CallFields {
  const category = TOOLS.find(([pattern]) => pattern.test(tool))?.[1] ?? 'other';
  const paths = tool === PATCH_TOOL ? pathsIn(input) : undefined;
  const command = commandIn(input);
  const named = SUBJECT_FIELDS.map((field) => textOf(input[field])).find(Boolean);
  const subject = paths?.join(', ') ?? command ?? textOf(objectsOf(input.questions)[0]?.question) ?? named;
  return {
    id,
    tool,
    category,
    subject: oneLine(subject ?? subjectOfScript(textOf(input.script) ?? '')),
    // A request names its call.
    fingerprint: id,
    paths,
    server: /^mcp__(.+?)__/.exec(tool)?.[1],
    runs: category === 'delegate' ? { kind: 'agent', name: labelOf(input.agent_type) ?? 'default' } : undefined,
    isCheck: (category === 'shell' && isCheck(command ?? '')) || undefined,
  };
}

/** The script that a shell is given, without the shell. */
export function commandIn({ cmd, command = cmd }: JsonObject): string | undefined {
  if (!Array.isArray(command))
    return (
      IN_SHELL.exec(textOf(command) ?? '')
        ?.slice(1)
        .find(Boolean) ?? textOf(command)
    );
  const words = command.map(String);
  const [program = '', flag = '', script] = words;
  return words.length === 3 && IS_SHELL.test(program) && /^-l?c$/.test(flag) ? script : words.map(shellWord).join(' ');
}

/** Most scripts run one command, or apply one patch. */
function subjectOfScript(script: string): string {
  const command = /\bcmd"?:\s*"((?:[^"\\]|\\.)*)"/.exec(script)?.[1];
  const files = [...script.matchAll(/\*\*\* (?:Add|Update|Delete) File: ([^\\\n]+)/g)].map(([, path]) => path);
  return command?.replace(/\\(.)/g, (_, sign) => (sign === 'n' ? ' ' : sign)) ?? (files.join(', ') || script);
}

function pathsIn({ changes, patch }: JsonObject): string[] {
  const named = [...(textOf(patch) ?? '').matchAll(/^\*\*\* (?:Add|Update|Delete) File: (.+)$/gm)].map(([, it]) => it);
  const listed = objectsOf(changes).flatMap(({ path, move_path }) => [path, move_path]);
  return (listed.length > 0 ? listed : named).flatMap((path) => textOf(path) ?? []);
}

const typeOf = (item: JsonObject): string => String(item.type).toLowerCase();

/** The call that an item stands for, if it is one. */
export function callInItem(item: JsonObject): ToolCall | undefined {
  const as = (tool: string, input: JsonObject): ToolCall => ({ id: String(item.id), tool, input });
  switch (typeOf(item)) {
    case 'commandexecution':
      return as(SHELL_TOOL, { cmd: commandIn(item), workdir: folderIn(item.cwd) });
    case 'filechange':
      return as(PATCH_TOOL, { changes: changesIn(item.changes) });
    case 'mcptoolcall':
      return as(oneLine(`mcp__${item.server}__${item.tool}`), objectOf(item.arguments));
    case 'websearch':
      return as('web_search', { query: item.query });
    case 'imageview':
      return as('view_image', { path: folderIn(item.path) });
    default:
      return undefined;
  }
}

/** How a transcript's item ended. */
export function endOfItem(item: JsonObject): { outcome: CallOutcome; result: unknown; durationMs: number | undefined } {
  const { status = 'completed', exit_code: exitCode, aggregated_output: output, stderr, result, error } = item;
  const { secs, nanos } = objectOf(item.duration);
  // With nobody to ask, a command that needs permission fails before it has run.
  const wasRefused =
    status === 'failed' &&
    typeOf(item) === 'commandexecution' &&
    item.process_id === undefined &&
    exitCode === undefined;
  return {
    outcome: status === 'declined' || wasRefused ? 'denied' : status === 'completed' ? 'ok' : 'failed',
    result: output ?? textOf(stderr) ?? error ?? result,
    durationMs: amountOf(Math.round(Number(secs) * 1000 + Number(nanos) / 1e6)),
  };
}

/** A deleted file's text is left out: the agent did not write it, and it may hold anything. */
function changesIn(given: unknown): Change[] {
  const listed = Array.isArray(given)
    ? objectsOf(given).map((change) => ({ ...change, ...objectOf(change.kind) }))
    : Object.entries(objectOf(given)).map(([path, change]) => ({ ...objectOf(change), path }));
  return listed
    .map(({ path, type, diff, content, unified_diff, move_path }: JsonObject) => ({
      path: String(path),
      kind: String(type),
      diff: type === 'delete' ? undefined : textOf(diff ?? content ?? unified_diff),
      move_path: textOf(move_path),
    }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

const folderIn = (value: unknown): string | undefined =>
  textOf(value)?.startsWith('file:///') ? fileURLToPath(String(value)) : textOf(value);
