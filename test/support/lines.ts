import { randomUUID } from 'node:crypto';

/** Makes transcript lines in Claude Code's shapes, dated by `now`. */
export function transcriptLines(now: () => number = Date.now, cwd = '/work/shop') {
  const line = (type: string, fields: object) => ({
    type,
    uuid: randomUUID(),
    timestamp: new Date(now()).toISOString(),
    cwd,
    version: '2.1.358',
    ...fields,
  });
  const assistant = (
    content: object,
    stop_reason: string,
    { id = randomUUID(), model = 'claude-sonnet-4-5', usage = {} },
  ) =>
    line('assistant', {
      message: { id, model, content: [content], stop_reason, usage: { output_tokens: 10, ...usage } },
    });
  return {
    line,
    prompt: (content: string) => line('user', { message: { role: 'user', content } }),
    reply: (text: string, message = {}) => assistant({ type: 'text', text }, 'end_turn', message),
    call: (id: string, name: string, input: object, message = {}) =>
      assistant({ type: 'tool_use', id, name, input }, 'tool_use', message),
    result: (id: string, content: string) =>
      line('user', { message: { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content }] } }),
  };
}

export const asText = (lines: object[], end = '\n') => lines.map((line) => JSON.stringify(line) + end).join('');
