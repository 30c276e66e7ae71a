// What a request asks for, laid out so that nothing which would be allowed goes unshown.
import { type JsonObject, objectsOf, textOf } from '../../json.ts';
import type { RequestJson } from '../../present/schemas.ts';
import { clip } from '../../text.ts';
import { type DiffLine, diffOf } from '../diff.ts';
import { relativePath } from '../format.ts';
import { icon, toolIcon } from '../icons.ts';
import { markdown } from '../markdown.ts';

interface Question {
  text: string;
  options: { label: string; description: string }[];
}

export interface RequestView {
  icon: string;
  heading: string;
  /** The request in one line, for the list view and a notification. */
  gist: string;
  note?: string;
  command?: string;
  path?: string;
  diff?: DiffLine[];
  questions?: Question[];
  planHtml?: string;
  /** The rest of its input. */
  fields: [name: string, value: string][];
  /** It is too long for a card, which then says so. */
  cut: boolean;
}

const LONGEST_TEXT = 20_000;
const MOST_ITEMS = 300;
const IN_A_DIFF = ['file_path', 'notebook_path', 'old_string', 'new_string', 'content', 'edits', 'new_source'];

// A card is drawn again at each event, and a diff or a plan is too costly for that.
const drawn = new WeakMap<JsonObject, { as: string; view: RequestView }>();

export function requestView(request: RequestJson, directory: string | null): RequestView {
  const as = JSON.stringify([request.reason, request.tool_name, directory]);
  const known = drawn.get(request.tool_input);
  const view = known?.as === as ? known.view : draw(request, directory);
  drawn.set(request.tool_input, { as, view });
  return view;
}

function draw(request: RequestJson, directory: string | null): RequestView {
  const room = new Room();
  const [view, shown] = mainPart(request, directory, room);
  const rest = Object.entries(request.tool_input).filter(
    ([name, value]) => !shown.includes(name) && value !== undefined && value !== false,
  );
  const fields = room
    .items(rest)
    .map(([name, value]): [string, string] => [room.text(name), room.text(textOf(value) ?? JSON.stringify(value))]);
  return { ...view, gist: view.gist || (fields[0]?.[1] ?? ''), fields, cut: room.overflowed };
}

/** Gives the view of what matters most, and the names of the input's fields that it shows. */
function mainPart(
  { reason, tool_name: tool, tool_input: input }: RequestJson,
  directory: string | null,
  room: Room,
): [Omit<RequestView, 'fields' | 'cut'>, string[]] {
  if (reason === 'askUserQuestion') {
    const questions = room.items(objectsOf(input.questions)).map((question) => questionOf(question, room));
    const heading = questions.length > 1 ? `${questions.length} questions` : 'Question';
    return [{ icon: toolIcon('AskUserQuestion'), heading, gist: questions[0]?.text ?? '', questions }, ['questions']];
  }
  if (reason === 'plan_approval') {
    const plan = room.text(input.plan);
    const view = { icon: toolIcon('ExitPlanMode'), heading: 'Plan to approve', gist: plan.replace(/^#+ /, '') };
    return [{ ...view, planHtml: markdown(plan) }, ['plan', 'planFilePath']];
  }
  if (reason === 'elicitation') {
    const heading = `${room.text(input.mcp_server_name) || 'An MCP server'} asks for input`;
    const note = room.text(input.message);
    return [{ icon: icon('plug'), heading, gist: note, note }, ['mcp_server_name', 'message', 'requested_schema']];
  }
  if (tool === null) {
    const note = room.text(input.message);
    return [{ icon: icon('shield-alert'), heading: 'Permission', gist: note, note }, ['message']];
  }
  const asked = { icon: toolIcon(tool), heading: `Permission for ${tool}` };
  if (textOf(input.command)) {
    const command = room.text(input.command);
    return [{ ...asked, gist: command, command, note: room.text(input.description) }, ['command', 'description']];
  }
  const lines = diffOf(tool, input);
  if (lines.length === 0) return [{ ...asked, gist: '' }, []];
  const path = relativePath(room.text(input.file_path ?? input.notebook_path), directory);
  const diff = room.items(lines).map((line) => ({ ...line, text: room.text(line.text) }));
  return [{ ...asked, gist: path, path, diff }, IN_A_DIFF];
}

const questionOf = ({ question, options }: JsonObject, room: Room): Question => ({
  text: room.text(question),
  options: room
    .items(objectsOf(options))
    .map(({ label, description }) => ({ label: room.text(label), description: room.text(description) })),
});

/** The space that one request may take. An input can be megabytes long. */
class Room {
  overflowed = false;
  #characters = LONGEST_TEXT;
  #items = MOST_ITEMS;

  text(value: unknown): string {
    const whole = textOf(value) ?? '';
    const part = clip(whole, Math.max(1, this.#characters));
    this.#characters -= part.length;
    this.overflowed ||= part !== whole;
    return part;
  }

  items<Item>(whole: Item[]): Item[] {
    const part = whole.slice(0, this.#items);
    this.#items -= part.length;
    this.overflowed ||= part.length < whole.length;
    return part;
  }
}
