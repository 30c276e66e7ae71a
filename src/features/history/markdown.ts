// A conversation as Markdown.

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Services } from '../../adapters/adapters.ts';
import { withFenceClosed } from '../../lib/markdown-blocks.ts';
import { isoTime, oneLine } from '../../lib/text.ts';
import { callLabel } from '../../state/facts.ts';
import type { Session } from '../../state/session.ts';
import type { Step, SubagentRun, Turn } from '../../state/story.ts';
import { readTurns } from '../../tracker/read-turns.ts';

type Deps = Pick<Services, 'store' | 'present' | 'adapters'>;

const PAGE = { turns: 20, events: 2000, bytes: 8 * 1024 * 1024 };

/** Oldest turn first. It pauses after each page, in which hooks are answered. */
export async function* markdownOf({ store, present, adapters }: Deps, session: Session): AsyncGenerator<string> {
  const { title, project, cwd, branch, model, session_id, started_at } = present.view(session);
  const facts = Object.entries({
    Project: project,
    Folder: cwd,
    Branch: branch,
    Model: model,
    Session: session_id,
    Started: started_at,
  });
  const about = facts.flatMap(([name, value]) => (value ? `- ${name}: ${code(value)}` : []));
  yield `# ${(title ?? project).replace(/[\\`*_[\]<>#&]/g, '\\$&')}\n\n${about.join('\n')}\n`;

  // The log is paged from its end.
  const ends: (number | undefined)[] = [undefined];
  for (let next = store.history.turns(session, {}, PAGE).next; next !== null; await nextTurn()) {
    ends.unshift(next);
    next = store.history.turns(session, { before: next }, PAGE).next;
  }
  for (const [index, before] of ends.entries()) {
    const size = { turns: Infinity, events: 2 * PAGE.events, bytes: Infinity };
    const { turns } = readTurns(store, session, { from: ends[index - 1], before }, size);
    yield turns.map((turn) => turnText(turn, adapters.of(session).label)).join('');
    await nextTurn();
  }
}

function turnText({ entry, prompt, notification, author, steps }: Turn, cli: string): string {
  const said = prompt ?? notification;
  const lines = steps.flatMap(stepLines);
  const asked = said
    ? `\n## ${author === 'user' ? 'You' : 'Sent automatically'}, ${isoTime(entry.at)}\n\n${quoted(said)}\n`
    : '';
  return asked + (lines.length > 0 ? `\n## ${cli}\n\n${joined(lines)}\n` : '');
}

/** Calls that follow one another make one list. */
const joined = (blocks: string[]): string =>
  blocks.reduce(
    (text, block, index) =>
      text + (block.startsWith('- `') && blocks[index - 1]?.startsWith('- `') ? '\n' : '\n\n') + block,
  );

function stepLines(step: Step): string[] {
  if (step.kind === 'subagent') return subagentLines(step);
  if (step.kind === 'call') {
    const outcome = step.outcome && step.outcome !== 'ok' ? ` (${step.outcome})` : '';
    return [
      `- ${code(callLabel(step.tool, step.subject))}${outcome}`,
      ...(step.subagent ? subagentLines(step.subagent) : []),
    ];
  }
  if (step.kind === 'queued') return [`You, meanwhile:\n\n${quoted(step.text)}`];
  if (step.kind === 'error') return [`The turn failed:\n\n${quoted(step.text)}`];
  if (step.kind === 'note') return step.entry.kind === 'headspace' ? [] : [`*${step.text}*`];
  return [withFenceClosed(step.text.trim())];
}

function subagentLines({ steps, report }: SubagentRun): string[] {
  const lines = [...steps.flatMap(stepLines), ...(report ? [report] : [])];
  return lines.length > 0 ? [quoted(joined(lines))] : [];
}

const quoted = (text: string): string => text.trim().replace(/^/gm, '> ');

function code(text: string): string {
  const line = oneLine(text, 1000);
  const fence = '`'.repeat(1 + Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)));
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`;
}
