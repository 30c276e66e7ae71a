import { cpSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { shippedFile } from '../../../../src/config/paths.ts';
import { systemClock } from '../../../../src/lib/clock.ts';
import { testApp } from '../../../support/app.ts';
import { agent } from '../../../support/fleet.ts';
import { OPEN_BROKER } from '../../../support/nats-server.ts';
import { product } from '../../../support/product.ts';
import { certificateIn } from '../../../support/proxy.ts';
import { ask, bash } from '../../../support/requests.ts';
import { newUser } from '../../../support/user.ts';
import { until } from '../../../support/wait.ts';
import { hubShows, problemsOf } from '../support.ts';
import { broker, clientOf, promptsOn, publishingTo, readingFrom, stateOf } from './support.ts';

const CONTROL = { HEADSPACE_RELAY_ALLOW_CONTROL: 'true' };
const EXAMPLE = readFileSync(shippedFile('examples/nats-server.conf'), 'utf8').replace(
  '127.0.0.1:4222',
  '"127.0.0.1:-1"',
);

test('a machine reports and is deleted before any hub starts, and two hubs then get all of it', async () => {
  const { url } = await broker(`${OPEN_BROKER}max_payload: 16KB`);
  const [box, other] = [
    await testApp({ env: publishingTo(url) }),
    await testApp({ env: publishingTo(url, 'other.lan') }),
  ];
  await agent(other, 'elsewhere').prompt('Not for the second');
  const shop = agent(box, 'shop');
  await shop.prompt(`Large ${'é日'.repeat(12_000)}`);
  await shop.stop('Finished.');
  const gist = (events) => events.map(({ type, at, summary, data }) => [type, at, summary, data.prompt]);
  const sent = gist(await box.events());
  await box.stop();
  rmSync(box.user.home, { recursive: true });

  const all = await testApp({ env: readingFrom(url) });
  const some = await testApp({ env: readingFrom(url, { HEADSPACE_FLEET_MACHINES: '[bo*]' }) });
  for (const hub of [all, some]) {
    await expect.poll(async () => gist(await hub.events({ machine: 'box' }))).toEqual(sent);
    await hubShows(hub, 'shop', { machine: 'box', stale: true, last_turn: { message: 'Finished.' } });
    expect(problemsOf(hub)).toEqual([]);
  }
  await hubShows(all, 'elsewhere', { machine: 'other-lan', stale: false });
  expect(await some.agents()).toHaveLength(1);

  await some.stop();
  const widened = await testApp({ user: some.user, env: readingFrom(url) });
  await hubShows(widened, 'elsewhere', { stale: false });
  expect(gist(await widened.events({ machine: 'box' }))).toEqual(sent);
});

test('an action needs allow_control, is never stored, and is refused while the machine is away', async () => {
  const server = await broker(`${OPEN_BROKER}max_payload: 16KB`);
  const hub = await testApp({ env: readingFrom(server.url) });
  let box = await testApp({ env: publishingTo(server.url) });
  await agent(box, 'shop').prompt('Go');
  await hubShows(hub, 'shop', { stale: false });
  const interrupt = async () => (await (await hub.act('/api/sessions/shop/interrupt')).json()).message;
  expect(await interrupt()).toContain('relay.allow_control');
  await box.stop();
  await hubShows(hub, 'shop', { stale: true });
  expect(await interrupt()).toBe('box is offline.');

  box = await testApp({ user: box.user, env: publishingTo(server.url, 'box', CONTROL) });
  const request = await ask(box, { session_id: 'shop', cwd: '/work/shop', ...bash('make') });
  await hubShows(hub, 'shop', { requests: [{ answerable: true }] });
  const [{ id }] = (await hub.session('shop')).requests;
  const [message, outcome] = ['不'.repeat(9000), request.outcome()];
  expect((await hub.act(`/api/sessions/shop/requests/${id}`, { decision: 'deny', message })).status).toBe(200);
  expect(JSON.stringify(await outcome)).toContain(message);
  const { state } = await (await clientOf(server)).streams.info('HEADSPACE', { subjects_filter: '>' });
  expect(Object.keys(state.subjects)).toEqual(['headspace.events.box']);

  await hub.act('/api/away', { away: true });
  await expect.poll(() => box.parts.control.away.on).toBe(true);
  await server.kill();
  await expect.poll(() => stateOf(hub)).toBe(false);
  await expect
    .poll(() => [box.parts.control.away.on, problemsOf(box).length, problemsOf(hub).length])
    .toEqual([false, 1, 1]);
});

test('what the stream has dropped is reported as a gap, and a live session still gets its card', async () => {
  const server = await broker();
  let hub = await testApp({ env: readingFrom(server.url) });
  const box = await testApp({ env: publishingTo(server.url) });
  await agent(box, 'shop').prompt('Seen');
  await expect.poll(() => promptsOn(hub)).toEqual(['Seen']);
  await hub.stop();

  const { streams } = await clientOf(server);
  const stored = async () => (await streams.info('HEADSPACE')).state.last_seq;
  const witness = await testApp({ env: readingFrom(server.url) });
  await agent(box, 'blog').prompt('Dropped');
  await expect.poll(() => promptsOn(witness)).toEqual(['Seen', 'Dropped']);
  await streams.purge('HEADSPACE');
  expect(await stored()).toBeGreaterThan(1);

  hub = await testApp({ user: hub.user, env: readingFrom(server.url) });
  await hubShows(hub, 'blog', { prompt: 'Dropped', stale: false });
  expect(await promptsOn(hub)).toEqual(['Seen']);
  expect(problemsOf(hub)).toEqual([expect.stringContaining('had dropped messages')]);
  expect(await hub.events({ type: 'RelayGap', machine: 'box' })).toMatchObject([{ data: { cause: 'expired' } }]);
});

test('a machine that is restored from a backup, or made anew under its name, loses and repeats nothing', async () => {
  const { url } = await broker();
  const [hub, env, user] = [await testApp({ env: readingFrom(url) }), publishingTo(url), newUser()];
  async function run(prompt: string, as = user, session = 'shop') {
    const box = await testApp({ user: as, env });
    await agent(box, session).prompt(prompt);
    await box.stop();
  }
  await run('One');
  cpSync(user.paths.home, `${user.root}/backup`, { recursive: true });
  await run('Two');
  rmSync(user.paths.home, { recursive: true });
  cpSync(`${user.root}/backup`, user.paths.home, { recursive: true });
  await run('Three');
  const anew = await testApp({ env });
  await agent(anew, 'blog').prompt('Four');
  await expect.poll(() => promptsOn(hub)).toEqual(['One', 'Two', 'Three', 'Four']);
  await hubShows(hub, 'shop', { state: 'ended' });
  await hubShows(hub, 'blog', { state: 'processing', machine: 'box', stale: false });
});

test("with the example's settings, a machine can neither read nor speak for another", async () => {
  const server = await broker(EXAMPLE);
  const as = (name: string) => `nats://${name}:replace-${name}@${server.address}`;
  const east = await testApp({ env: publishingTo(as('east'), 'east') });
  await expect
    .poll(() => problemsOf(east).join())
    .toContain("nats stream add HEADSPACE --subjects 'headspace.events.*'");
  const hub = await testApp({ env: readingFrom(as('hub')) });
  const impostor = await testApp({ env: publishingTo(as('east'), 'west') });
  await agent(impostor, 'forged').prompt('I am west');
  await agent(east, 'shop').prompt('I am east');
  await hubShows(hub, 'shop', { machine: 'east', stale: false });
  await expect.poll(() => problemsOf(impostor).join()).toMatch(/Permissions Violation.*west/);
  expect(problemsOf(impostor).join()).not.toContain('replace-');
  expect([problemsOf(east), problemsOf(hub), await stateOf(hub, 'west')]).toEqual([[], [], undefined]);

  const { nats } = await clientOf(server, { user: 'east', pass: 'replace-east', inboxPrefix: 'headspace.inbox.east' });
  for (const subject of ['headspace.events.west', 'headspace.orders.west', '$JS.API.STREAM.MSG.GET.HEADSPACE'])
    await expect(nats.request(subject, '{}')).rejects.toThrow(/Permissions Violation/);
  for (const subject of ['headspace.events.west', 'headspace.orders.west', 'headspace.results.>', '_INBOX.>'])
    expect(String(await nats.subscribe(subject).closed)).toContain('Permissions Violation');
});

test('a message that cannot be read is reported, and holds nothing up', async () => {
  const server = await broker();
  const hub = await testApp({ env: readingFrom(server.url) });
  const { nats, streams } = await clientOf(server);
  await until(() => streams.info('HEADSPACE').catch(() => undefined), 'the stream');
  await nats.request('headspace.events.box', 'Not ours');
  await agent(await testApp({ env: publishingTo(server.url) }), 'shop').prompt('Go');
  await expect.poll(() => promptsOn(hub)).toEqual(['Go']);
  expect(problemsOf(hub)).toEqual([expect.stringContaining('A message from box could not be read')]);
});

test('tls:// takes only a broker whose certificate is trusted', async () => {
  const { file, keyFile } = certificateIn(newUser().root);
  const { address } = await broker(`${OPEN_BROKER}tls { cert_file: "${file}", key_file: "${keyFile}" }`);
  const url = `tls://${address.replace('127.0.0.1', 'localhost')}`;
  const doubter = await testApp({ env: readingFrom(url) });
  await expect.poll(() => problemsOf(doubter).join()).toContain('certificate');
  const plain = await testApp({ env: readingFrom(`tls://${(await broker()).address}`) });
  await expect.poll(() => problemsOf(plain).join()).toMatch(/tls/i);

  const [box, hub] = [product(), product()];
  const trust = { NODE_EXTRA_CA_CERTS: file };
  await Promise.all([box.start(publishingTo(url, 'box', trust)), hub.start(readingFrom(url, trust))]);
  await box.hook('UserPromptSubmit', { session_id: 's', prompt: 'Sealed' });
  await box.stop();
  await expect.poll(() => promptsOn(hub)).toEqual(['Sealed']);
});

test('two machines with copies of one home lose nothing, and are told of', async () => {
  const { url } = await broker();
  const [hub, env, copy] = [await testApp({ env: readingFrom(url) }), publishingTo(url), newUser()];
  const original = await testApp({ env });
  await original.stop();
  cpSync(original.user.paths.home, copy.paths.home, { recursive: true });
  // So its batches seem to have been sent before the other began.
  const clock = { ...systemClock, now: () => Date.now() - 60_000 };
  const twins = [await testApp({ user: original.user, env, clock }), await testApp({ user: copy, env })];
  for (const prompt of ['A1', 'B1', 'A2', 'B2']) {
    await agent(twins[Number(prompt[0] === 'B')], prompt[0]).prompt(prompt);
    await expect.poll(() => promptsOn(hub)).toContain(prompt);
  }
  await expect.poll(() => problemsOf(hub).join()).toContain('Two machines report as box');
});

test('a batch that reaches the broker after its machine has started again is not taken twice', async () => {
  const server = await broker();
  const [hub, env, client] = [
    await testApp({ env: readingFrom(server.url) }),
    publishingTo(server.url),
    await clientOf(server),
  ];
  const first = await testApp({ env });
  await agent(first, 'shop').prompt('0');
  await expect.poll(() => promptsOn(hub)).toEqual(['0']);
  await first.stop();
  const last = await client.streams.getMessage('HEADSPACE', { last_by_subj: 'headspace.events.box' });
  const second = await testApp({ user: first.user, env });
  await agent(second, 'shop').prompt('1');
  await expect.poll(() => promptsOn(hub)).toEqual(['0', '1']);
  const parcelAt = async (seq) => (await client.streams.getMessage('HEADSPACE', { seq })).json();
  let resent;
  for (let seq = last.seq + 1; !resent?.batch.events.some(({ summary }) => summary === '1'); seq++)
    resent = await parcelAt(seq);
  const late = { ...last.json(), number: last.json().number + 1, batch: resent.batch };
  await client.nats.request('headspace.events.box', JSON.stringify(late));
  await agent(second, 'shop').prompt('2');
  await expect.poll(() => promptsOn(hub)).toEqual(['0', '1', '2']);
});

test("a machine's clock is corrected, and a batch that was held up is not taken for a wrong clock", async () => {
  const server = await broker();
  const hub = await testApp({ env: readingFrom(server.url) });
  const box = await testApp({
    env: publishingTo(server.url),
    clock: { ...systemClock, now: () => Date.now() - 600_000 },
  });
  const shop = agent(box, 'shop');
  await shop.prompt('0');
  await expect.poll(() => promptsOn(hub)).toEqual(['0']);
  process.kill(server.pid, 'SIGSTOP');
  const sentAt = Date.now();
  await shop.prompt('1');
  await until(() => Date.now() > sentAt + 2500, 'a delay beyond the tolerance');
  await shop.prompt('2');
  process.kill(server.pid, 'SIGCONT');
  await expect.poll(() => promptsOn(hub)).toEqual(['0', '1', '2']);
  const [, held] = await hub.events({ type: 'UserPromptSubmit' });
  expect(Math.abs(Date.parse(held.at) - sentAt)).toBeLessThan(2000);
});

test('an idle machine appears though the stream has nothing of it', async () => {
  const server = await broker();
  const [witness] = [await testApp({ env: readingFrom(server.url) }), await testApp({ env: publishingTo(server.url) })];
  await expect.poll(() => stateOf(witness)).toBe(true);
  await witness.stop();
  await (await clientOf(server)).streams.purge('HEADSPACE');
  const hub = await testApp({ env: readingFrom(server.url) });
  await expect.poll(() => stateOf(hub)).toBe(true);
});
