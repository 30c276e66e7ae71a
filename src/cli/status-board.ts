// The board as `headspace status` prints it.

import { styleText } from 'node:util';
import { shortDuration } from '../lib/durations.js';
import { clip, oneLine } from '../lib/text.ts';
import { ENDED_IN_VIEW_MS } from '../state/board.ts';
import { callLabel } from '../state/facts.ts';
import type { RequestView, SessionJson } from '../state/view-schema.ts';

interface Screen {
  columns: number;
  colour: boolean;
}

type Standing = 'needs_you' | 'working' | 'idle' | 'ended';

const WIDEST_NAME = 28;
const GAP = '  ';
const COLOURS = { needs_you: 'yellow', working: 'blue', idle: 'green', ended: 'gray' } as const;
const WAITS = {
  permission_prompt: 'permission',
  askUserQuestion: 'question',
  plan_approval: 'plan',
  elicitation: 'input',
};
// JSON.stringify escapes the first 32 control characters, and leaves these for a terminal to obey.
const UNESCAPED_CONTROLS = /[\u007f-\u009f\p{Bidi_Control}]/gu;

export const boardJson = (agents: SessionJson[]): string =>
  escapeControls(JSON.stringify({ counts: countsOf(agents), agents }));

export function boardText(agents: SessionJson[], now: number, { columns, colour }: Screen): string {
  if (agents.length === 0)
    return 'No agents yet. Start Claude Code, Codex or Gemini CLI, and its session appears here.';
  const severalMachines = new Set(agents.map(({ machine }) => machine)).size > 1;
  const rows = agents
    .filter(({ ended_at }) => ended_at === null || now - Date.parse(ended_at) < ENDED_IN_VIEW_MS)
    .map((agent) => ({ agent, cells: cellsOf(agent, now, severalMachines) }));
  const widthOf = (column: number): number => Math.max(...rows.map(({ cells }) => cells[column]?.length ?? 0));
  const lines = rows.map(({ agent, cells }) => {
    const [state = '', ...rest] = cells.map((cell, column) => cell.padEnd(widthOf(column)));
    const room = Math.max(1, columns - state.length - GAP.length);
    const painted = colour ? styleText(COLOURS[standingOf(agent)], state, { validateStream: false }) : state;
    return painted + GAP + clip(rest.join(GAP).trimEnd(), room);
  });
  return [headline(agents), ...(lines.length > 0 ? ['', ...lines] : [])].join('\n');
}

function headline(agents: SessionJson[]): string {
  const { needs_you: needy, ...others } = countsOf(agents);
  const first = needy === 0 ? 'Nobody needs you' : `${needy} ${needy === 1 ? 'needs' : 'need'} you`;
  const rest = Object.entries(others).flatMap(([standing, count]) => (count > 0 ? `${count} ${standing}` : []));
  return [first, ...rest].join(' · ');
}

function countsOf(agents: SessionJson[]): Record<Standing, number> {
  const counts = { needs_you: 0, working: 0, idle: 0, ended: 0 };
  for (const agent of agents) counts[standingOf(agent)]++;
  return counts;
}

function standingOf({ state, needs_you, last_turn }: SessionJson): Standing {
  // A server of the first release gives no `needs_you`.
  const formerNeed = state === 'waiting' || (state === 'idle' && last_turn?.outcome === 'error');
  if (needs_you === undefined ? formerNeed : needs_you) return 'needs_you';
  return state === 'idle' || state === 'ended' ? state : 'working';
}

function cellsOf(agent: SessionJson, now: number, withMachine: boolean): string[] {
  const { agent_id, project, machine, title, state_since, stale } = agent;
  const detail = detailOf(agent);
  return [
    stateOf(agent),
    shortDuration(now - Date.parse(state_since)),
    `#${agent_id}`,
    plain(withMachine ? `${project}@${machine}` : project, WIDEST_NAME),
    plain(title ?? '', WIDEST_NAME),
    plain(`${stale ? '(machine offline) ' : ''}${detail === title ? '' : detail}`),
  ];
}

function stateOf(agent: SessionJson): string {
  if (agent.waiting_reason) return WAITS[agent.waiting_reason];
  const standing = standingOf(agent);
  if (standing === 'needs_you') return agent.closing_question ? 'asks' : 'failed';
  return (standing === 'idle' && agent.last_turn?.outcome) || standing;
}

function detailOf({ state, requests, running_tools, prompt, last_turn, closing_question }: SessionJson): string {
  const [request, ...others] = requests;
  if (request) return `${others.length > 0 ? `(1 of ${requests.length}) ` : ''}${askedBy(request)}`;
  const call = running_tools.at(-1);
  if (state === 'processing') return call ? callLabel(call.name, call.summary) : (prompt ?? '');
  return closing_question ?? last_turn?.message ?? last_turn?.error ?? '';
}

const askedBy = ({ reason, tool_name, summary }: RequestView): string =>
  callLabel(reason === 'permission_prompt' ? tool_name : null, summary);

const plain = (text: string, length?: number): string => oneLine(escapeControls(oneLine(text)), length);

const escapeControls = (text: string): string =>
  text.replace(UNESCAPED_CONTROLS, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
