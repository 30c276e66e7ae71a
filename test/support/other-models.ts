// Stand-ins on loopback for the APIs that Codex and Gemini CLI call. Scripts are as in model.ts.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Step } from './model.ts';

type Scripts = Record<string, Step[]>;
/** A conversation, as far as picking a step needs it. */
type Said = { isModel: boolean; words: string }[];

const SUMMARY = 'Work so far.';

function stepFor(scripts: Scripts, said: Said): Step {
  const nameIn = ({ isModel, words }) => !isModel && Object.keys(scripts).findLast((name) => words.includes(name));
  const index = said.findLastIndex((message) => nameIn(message) || message.words.endsWith(SUMMARY));
  const replies = said.slice(index).filter(({ isModel }, at, all) => isModel && !all[at - 1]?.isModel);
  return scripts[index >= 0 && nameIn(said[index])]?.[replies.length] ?? { text: 'Done.' };
}

async function serve(pick: (body) => Step, answer: (reply, url: string) => object | object[]) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (!body) return response.writeHead(404).end();
    requests.push(body);
    const step = pick(body);
    const reply = typeof step === 'function' ? await step(body) : step;
    const failure = { error: { type: 'invalid_request_error', code: reply.status, message: 'Scripted failure' } };
    const output = reply.status ? failure : answer(reply, request.url);
    const type = Array.isArray(output) ? 'text/event-stream' : 'application/json';
    response.writeHead(reply.status ?? 200, { 'content-type': type, ...reply.headers });
    response.end(
      Array.isArray(output) ? output.map((it) => `data: ${JSON.stringify(it)}\n\n`).join('') : JSON.stringify(output),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const requestWith = (prompt: string) =>
    requests.map((body) => JSON.stringify(body)).find((text) => text.includes(`"${prompt}`));
  return { url: `http://127.0.0.1:${server.address().port}`, requests, requestWith };
}

/** A tool's name may have a namespace before a dot. Text in place of its input makes a free-form call. */
export function codexModel(scripts: Scripts) {
  const wordsOf = ({ content = [] }) => content.map((part) => part.text ?? part.encrypted_content ?? '').join('\n');
  function pick({ input, text }): Step {
    const said = input.map((item) => ({
      isModel: item.role === 'assistant' || item.type?.endsWith('_call'),
      words: item.role === 'user' || item.type === 'agent_message' ? wordsOf(item) : '',
    }));
    if (text?.format) return { text: '{"title":"A title"}' };
    return said.at(-1).words.includes('CONTEXT CHECKPOINT') ? { text: SUMMARY } : stepFor(scripts, said);
  }
  function callOf([dotted, input]) {
    const [name, namespace] = dotted.split('.').reverse();
    const form =
      typeof input === 'string'
        ? { type: 'custom_tool_call', input }
        : { type: 'function_call', arguments: JSON.stringify(input) };
    return { ...form, name, namespace, call_id: `call_${randomUUID()}` };
  }
  return serve(pick, ({ text, tools = [] }) => {
    const message = { type: 'message', role: 'assistant', id: `msg_${randomUUID()}` };
    const items = [...(text ? [{ ...message, content: [{ type: 'output_text', text }] }] : []), ...tools.map(callOf)];
    const usage = {
      input_tokens: 9000,
      input_tokens_details: { cached_tokens: 7000 },
      output_tokens: 40,
      total_tokens: 9040,
    };
    const id = `resp_${randomUUID()}`;
    return [
      { type: 'response.created', response: { id } },
      ...items.map((item) => ({ type: 'response.output_item.done', item })),
      { type: 'response.completed', response: { id, usage } },
    ];
  });
}

export function geminiModel(scripts: Scripts) {
  function pick({ contents = [], tools }): Step {
    const said = contents.map(({ role, parts }) => ({
      isModel: role === 'model',
      words: parts.map(({ text }) => text ?? '').join('\n'),
    }));
    if (said.at(-1)?.words.includes('state_snapshot')) return { text: `<state_snapshot>${SUMMARY}</state_snapshot>` };
    return tools?.length ? stepFor(scripts, said) : { text: 'A side request.' };
  }
  return serve(pick, ({ text, tools = [] }, url) => {
    if (url.includes('countTokens')) return { totalTokens: 500 };
    const parts = [...(text ? [{ text }] : []), ...tools.map(([name, args]) => ({ functionCall: { name, args } }))];
    const reply = {
      candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }],
      modelVersion: /models\/(.*):/.exec(url)[1],
      usageMetadata: {
        promptTokenCount: 9000,
        cachedContentTokenCount: 7000,
        candidatesTokenCount: 40,
        thoughtsTokenCount: 5,
        totalTokenCount: 9045,
      },
    };
    return url.includes('stream') ? [reply] : reply;
  });
}
