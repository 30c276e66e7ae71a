// Token totals worked out from the transcripts, with none of Headspace's code.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const transcriptsUnder = (folder: string) =>
  (existsSync(folder) ? readdirSync(folder, { recursive: true }) : [])
    .filter((name) => name.endsWith('.jsonl'))
    .map((name) => join(folder, name));

export const wholeLinesOf = (file: string) =>
  readFileSync(file, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

const linesOf = (folder: string) => transcriptsUnder(folder).flatMap(wholeLinesOf);

function total(byId: Map<string, number[]>) {
  const sum = (index: number) => [...byId.values()].reduce((all, counts) => all + counts[index], 0);
  return { input_tokens: sum(0) - sum(1), cache_read_tokens: sum(1), output_tokens: sum(2) };
}

export function codexTokens(home: string) {
  const records = linesOf(`${home}/.codex/sessions`).filter(({ type }) => type === 'token_usage_record');
  const counts = ({ usage }) => [usage.input_tokens, usage.cached_input_tokens, usage.output_tokens];
  return total(new Map(records.map(({ payload }) => [payload.response_id, counts(payload)])));
}

export function geminiTokens(home: string) {
  const replies = linesOf(`${home}/.gemini/tmp`).filter(({ tokens }) => tokens);
  return total(
    new Map(replies.map(({ id, tokens }) => [id, [tokens.input, tokens.cached, tokens.output + tokens.thoughts]])),
  );
}
