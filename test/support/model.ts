import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface Reply {
  text?: string;
  tools?: [name: string, input: object][];
  usage?: object;
  /** An HTTP error in place of a reply. */
  status?: number;
  headers?: Record<string, string>;
  /** The model that answers, if not the one that was asked for. */
  model?: string;
}

/** A function can take its time, which keeps the session working for as long as a test needs. */
export type Step = Reply | ((request) => Reply | Promise<Reply>);

const USAGE = {
  input_tokens: 12,
  cache_creation_input_tokens: 300,
  cache_read_input_tokens: 20_000,
  output_tokens: 50,
};
const newId = (prefix: string) => prefix + randomUUID().replaceAll('-', '');
const wordsOf = ({ content }) =>
  typeof content === 'string' ? content : content.map(({ text }) => text ?? '').join('\n');

/** Stands in for the Messages API on loopback. `scripts` maps words of a prompt to the replies that follow it, in order. */
export async function scriptedModel(scripts: Record<string, Step[]>) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const sendJson = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.url.includes('count_tokens')) return sendJson(200, { input_tokens: 1000 });
    if (!request.url.startsWith('/v1/messages')) return sendJson(404, {});
    const body = await json(request).catch(() => undefined);
    if (!body) return response.destroy();
    requests.push(body);
    const step = stepFor(scripts, body);
    const reply = typeof step === 'function' ? await step(body) : step;
    for (const [name, value] of Object.entries(reply.headers ?? {})) response.setHeader(name, value);
    if (reply.status)
      return sendJson(reply.status, {
        type: 'error',
        error: { type: 'invalid_request_error', message: 'Scripted failure' },
      });
    const message = messageOf(reply, reply.model ?? body.model);
    return body.stream ? stream(message, response) : sendJson(200, message);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The body of each request so far. */
    requests,
    /** All that has been sent to the model, as one text to search. */
    heard: () => JSON.stringify(requests.map(({ system, messages }) => [system, messages])),
  };
}

/** The script named last in the newest user message that names one; each reply since then has used up a step. */
function stepFor(scripts, { messages, tools }): Step {
  if (!tools?.length) return { text: 'A side request.' };
  const unanswered = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  if (unanswered.some((message) => /create a detailed summary/i.test(wordsOf(message))))
    return { text: '<summary>Work so far.</summary>' };
  const namesIn = (message) =>
    Object.keys(scripts).filter((name) => message.role === 'user' && wordsOf(message).includes(name));
  const index = messages.findLastIndex((message) => namesIn(message).length > 0);
  if (index === -1) return { text: 'Done.' };
  const words = wordsOf(messages[index]);
  const [name] = namesIn(messages[index]).sort((a, b) => words.lastIndexOf(b) - words.lastIndexOf(a));
  return scripts[name][messages.slice(index).filter(({ role }) => role === 'assistant').length] ?? { text: 'Done.' };
}

function messageOf({ text, tools = [], usage }: Reply, model: string) {
  const calls = tools.map(([name, input]) => ({ type: 'tool_use', id: newId('toolu_'), name, input }));
  return {
    id: newId('msg_'),
    type: 'message',
    role: 'assistant',
    model,
    content: [...(text ? [{ type: 'text', text }] : []), ...calls],
    stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn',
    stop_sequence: null,
    usage: { ...USAGE, ...usage },
  };
}

function stream(message, response) {
  const { content, stop_reason, usage } = message;
  const blocks = content.flatMap((block, index) => {
    const [empty, delta] =
      block.type === 'text'
        ? [{ text: '' }, { type: 'text_delta', text: block.text }]
        : [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }];
    return [
      { type: 'content_block_start', index, content_block: { ...block, ...empty } },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ];
  });
  const events = [
    {
      type: 'message_start',
      message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
    },
    ...blocks,
    { type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage },
    { type: 'message_stop' },
  ];
  response.writeHead(200, { 'content-type': 'text/event-stream', 'request-id': newId('req_') });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}
