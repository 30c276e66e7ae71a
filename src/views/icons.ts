import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const { resolve } = createRequire(import.meta.url);
const drawn = new Map<string, string>();

const TOOL_ICONS: [pattern: RegExp, icon: string][] = [
  [/^mcp__/, 'plug'],
  [/^(Bash|PowerShell|KillShell|Monitor)/, 'terminal'],
  [/^(Read|NotebookRead)$/, 'file-text'],
  [/^Write$/, 'file-plus'],
  [/Edit$/, 'pencil'],
  [/^(Grep|Glob|LS|ToolSearch)$/, 'search'],
  [/^Web/, 'globe'],
  [/^(Agent|Task)$/, 'bot'],
  [/^(Todo|Task)/, 'list-checks'],
  [/^AskUserQuestion$/, 'message-circle-question-mark'],
  [/PlanMode$/, 'clipboard-list'],
  [/^(Skill|SlashCommand)$/, 'sparkles'],
];

/** A Lucide icon by its name, inline. It is decoration: the text beside it has to say the same. */
export function icon(name: string): string {
  let svg = drawn.get(name);
  if (!svg) {
    const file = readFileSync(resolve(`lucide-static/icons/${name}.svg`), 'utf8');
    const shapes = file.replace(/^.*?<svg[^>]*>|<\/svg>\s*$/gs, '').replace(/\s*\n\s*/g, ' ');
    svg = `<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">${shapes.replace(/ ?(<|\/>) ?/g, '$1')}</svg>`;
    drawn.set(name, svg);
  }
  return svg;
}

export const toolIcon = (tool: string): string =>
  icon(TOOL_ICONS.find(([pattern]) => pattern.test(tool))?.[1] ?? 'wrench');
