// Which tools have worked on prompts like this one. It is worked out from the log when it is asked for.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { groupBy } from '../../lib/lists.ts';
import { factIn } from '../../state/facts.ts';
import type { Store } from '../../store/store.ts';
import type { ToolUse } from '../../store/tools.ts';
import type { SuggestionJson } from './schemas.ts';
import { toolUseIn } from './tool-statistics.ts';

const MOST_KEYWORDS = 10;
const PROMPTS_PER_KEYWORD = 250;
const SUGGESTIONS_LISTED = 20;
const PROMPTS_PER_TURN = 10;

/** For each prompt, a tool scores its share of calls that worked, once for each keyword that the prompt has. */
export async function suggestTools(store: Store, keywords: string[]): Promise<SuggestionJson[]> {
  const words = [...new Set(keywords.flatMap((keyword) => keyword.toLowerCase().trim() || []))].slice(0, MOST_KEYWORDS);
  const hits = new Map<number, number>();
  for (const id of words.flatMap((word) => store.search.promptsWith(word, PROMPTS_PER_KEYWORD)))
    hits.set(id, (hits.get(id) ?? 0) + 1);

  const tools = new Map<string, SuggestionJson>();
  for (const [index, [id, weight]] of [...hits].entries()) {
    if (index % PROMPTS_PER_TURN === 0) await nextTurn();
    for (const [key, uses] of groupBy(usesOnPrompt(store, id), ({ kind, name }) => `${kind} ${name}`)) {
      const [{ kind, name }] = uses;
      const tool = tools.get(key) ?? { kind, name, score: 0, prompts: 0, calls: 0, failures: 0 };
      const worked = uses.filter(({ failed }) => !failed).length;
      tool.score += (weight * worked) / uses.length;
      tool.prompts += Math.sign(worked);
      tool.calls += uses.length;
      tool.failures += uses.length - worked;
      tools.set(key, tool);
    }
  }
  return [...tools.values()]
    .filter(({ prompts }) => prompts > 0)
    .map((tool) => ({ ...tool, score: Number(tool.score.toFixed(2)) }))
    .sort((a, b) => b.score - a.score || b.calls - a.calls || (a.name < b.name ? -1 : 1))
    .slice(0, SUGGESTIONS_LISTED);
}

/** A prompt of the user's has the calls up to their next, whatever turns the CLI starts in between. */
function usesOnPrompt(store: Store, id: number): ToolUse[] {
  const uses: ToolUse[] = [];
  for (const event of store.history.fromPrompt(id)) {
    if ((factIn(event, 'turn-started')?.author === 'user') !== (event.id === id)) break;
    const use = toolUseIn(event);
    if (use) uses.push(use);
  }
  return uses;
}
