import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { product } from '../support/product.ts';
import { JSON_TYPE, send } from '../support/request.ts';

const MEGABYTE = 1024 * 1024;
const CHUNKED = { 'transfer-encoding': 'chunked' };

const eventOf = (megabytes: number, fields = {}) =>
  Buffer.from(
    JSON.stringify({ session_id: 's', tool_input: { content: 'x'.repeat(megabytes * MEGABYTE) }, ...fields }),
  );

const post = (url: string, body: Buffer, headers = {}) => send(url, { headers: { ...JSON_TYPE, ...headers }, body });

test('a client that offers HTTP/2 is served as if it had not', async () => {
  const app = await testApp();
  const headers = { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': '' };

  expect((await post(`${app.url}/hook/stop`, eventOf(0), headers)).status).toBe(200);
  expect((await send(`${app.url}/api/agents`, { headers })).body.agents).toHaveLength(1);
});

test('a server with a heap of 256 MB takes many of the largest bodies at once', async () => {
  const headspace = product();
  await headspace.start({ NODE_OPTIONS: '--max-old-space-size=256' });
  const [url, body] = [`${headspace.url()}/hook/post-tool-use`, eventOf(31)];

  const replies = await Promise.all(Array.from({ length: 12 }, (_, n) => post(url, body, n % 2 ? CHUNKED : {})));
  expect(replies.map(({ status }) => status)).toEqual(Array(12).fill(200));
});

test('a large body that stalls holds up no small one, and once it is given up no large one', async () => {
  const app = await testApp();
  const url = `${app.url}/hook/post-tool-use`;
  const stalled = request(url, { method: 'POST', headers: JSON_TYPE, agent: false }).on('error', () => {});
  // More than a connection buffers, so the server has begun to read it.
  stalled.write(eventOf(24).subarray(0, -1));
  await once(stalled, 'drain');

  const large = post(url, eventOf(1));
  expect((await post(url, eventOf(0), CHUNKED)).status).toBe(200);
  stalled.destroy();
  expect((await large).status).toBe(200);
});

test('a body of unknown length is refused past 32 MB, and frees its turn', async () => {
  const app = await testApp();
  const url = `${app.url}/hook/post-tool-use`;

  const endless = request(url, { method: 'POST', headers: JSON_TYPE, agent: false }).on('error', () => {});
  endless.write(eventOf(33));
  await new Promise((resolve) => endless.on('response', resolve).on('close', resolve));
  endless.destroy();

  expect((await post(url, eventOf(1))).status).toBe(200);
  expect(await app.events({ type: 'PostToolUse' })).toHaveLength(1);
});
