// What a request asks for, laid out so that nothing which would be allowed goes unshown.

import type { Describe, Grant, Question, RequestDescription } from '../../adapters/describe.ts';
import { digest } from '../../lib/digest.ts';
import { type JsonObject, textOf } from '../../lib/json.ts';
import { clip, relativePath } from '../../lib/text.ts';
import type { DiffLine, FileChange, RequestView, SessionView } from '../../state/view-schema.ts';
import { markdown } from '../markdown.ts';

export interface RequestLayout {
  icon: string;
  heading: string;
  /** The request in one line, for the list view and a notification. */
  gist: string;
  note?: string;
  command?: string;
  path?: string;
  diff?: DiffLine[];
  isNewFile?: boolean;
  /** It goes back with the answer, which is refused if the file has changed meanwhile. */
  shownDiff?: string;
  /** What the diff may leave out. */
  caveat?: string;
  questions?: { text: string; options: { label: string; description: string }[] }[];
  /** The same in full, for the form that answers them. */
  toAnswer: Question[];
  grants: Grant[];
  /** The buttons that approve a plan. */
  planModes: { mode: string; label: string }[];
  planHtml?: string;
  /** The mode that allowing this edit can switch to. */
  editMode?: string;
  /** The rest of its input. */
  fields: [name: string, value: string][];
  /** It is too long for a card, which then says so. */
  cut: boolean;
}

type Change = FileChange | 'withheld' | null | undefined;
type Space = Record<'characters' | 'items', number>;

const ON_A_CARD: Space = { characters: 20_000, items: 300 };
// More than a request's input can have, and as many lines as a browser lays out in a few seconds.
export const ON_A_PAGE: Space = { characters: 8_000_000, items: 100_000 };

// A card is drawn again at each event, and a diff or a plan is too costly for that.
const drawn: Record<
  'withSource' | 'without',
  WeakMap<JsonObject, { as: string; change: Change; view: RequestLayout }>
> = {
  withSource: new WeakMap(),
  without: new WeakMap(),
};

export function layOut(
  request: RequestView,
  session: SessionView,
  describe: Describe,
  { showsSource, space = ON_A_CARD }: { showsSource: boolean; space?: Space },
): RequestLayout {
  const found = session.display.file_changes[request.id];
  // Even a file that is new is a fact about the disk.
  const change = found && !showsSource ? 'withheld' : found;
  if (space !== ON_A_CARD) return draw(request, session, describe, change, new Room(space));
  const as = JSON.stringify([
    request.reason,
    request.tool_name,
    session.cwd,
    session.display.plan_modes,
    session.display.edit_modes?.[request.id],
  ]);
  const cache = drawn[showsSource ? 'withSource' : 'without'];
  const known = cache.get(request.tool_input);
  const view =
    known?.as === as && known.change === change
      ? known.view
      : draw(request, session, describe, change, new Room(space));
  cache.set(request.tool_input, { as, change, view });
  return view;
}

function draw(
  request: RequestView,
  { cwd, display }: SessionView,
  describe: Describe,
  found: Change,
  room: Room,
): RequestLayout {
  const change = found === 'withheld' ? undefined : found;
  const described = { ...describe.request(request), ...(change && { diff: change.diff, caveat: undefined }) };
  if (found === 'withheld' && described.caveat)
    described.caveat = 'This is what the agent sent. Sign in to see what it changes in the file.';
  const view = mainPart(request, described, cwd, room);
  const rest = Object.entries(request.tool_input).filter(
    ([name, value]) => !described.covers.includes(name) && value !== undefined && value !== false,
  );
  const fields = room
    .items(rest)
    .map(([name, value]): [string, string] => [room.text(name), room.text(textOf(value) ?? JSON.stringify(value))]);
  return {
    ...view,
    icon: view.icon ?? describe.icon?.(request.tool_name ?? '') ?? 'wrench',
    gist: view.gist || (fields[0]?.[1] ?? ''),
    isNewFile: change?.isNew,
    shownDiff: change ? digest(change) : undefined,
    caveat: described.caveat,
    planModes:
      request.reason === 'plan_approval'
        ? display.plan_modes.map((mode) => ({ mode, label: describe.planMode?.(mode) ?? mode }))
        : [],
    editMode: display.edit_modes?.[request.id] ?? undefined,
    toAnswer: described.questions ?? [],
    grants:
      request.reason === 'permission_prompt' ? (request.always ?? []).flatMap((it) => describe.grant?.(it) ?? []) : [],
    fields,
    cut: room.overflowed,
  };
}

function mainPart(
  { reason, tool_name: tool }: RequestView,
  described: RequestDescription,
  directory: string | null,
  room: Room,
): Partial<RequestLayout> & { heading: string } {
  if (reason === 'askUserQuestion') {
    const questions = room.items(described.questions ?? []).map(({ text, options }) => ({
      text: room.text(text),
      options: room
        .items(options)
        .map((it) => ({ label: room.text(it.label), description: room.text(it.description) })),
    }));
    const heading = questions.length > 1 ? `${questions.length} questions` : 'Question';
    return { icon: 'message-circle-question-mark', heading, gist: questions[0]?.text, questions };
  }
  if (reason === 'plan_approval') {
    const plan = room.text(described.plan);
    return {
      icon: 'clipboard-list',
      heading: 'Plan to approve',
      gist: plan.replace(/^#+ /, ''),
      planHtml: markdown(plan),
    };
  }
  const [command, note] = [room.text(described.command), room.text(described.note)];
  if (reason === 'elicitation')
    return {
      icon: 'plug',
      heading: `${room.text(described.server) || 'An MCP server'} asks for input`,
      gist: note,
      note,
    };
  if (tool === null) return { icon: 'shield-alert', heading: 'Permission', gist: note, note };
  const heading = `Permission for ${tool}`;
  if (!described.diff) return { heading, gist: command, command, note };
  const path = relativePath(room.text(described.path), directory);
  return {
    heading,
    gist: path,
    path,
    diff: room.items(described.diff).map((line) => ({ ...line, text: room.text(line.text) })),
  };
}

/** The space that one request may take. An input can be megabytes long. */
class Room {
  overflowed = false;
  #characters: number;
  #items: number;

  constructor({ characters, items }: Space) {
    this.#characters = characters;
    this.#items = items;
  }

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
