import { join } from 'node:path';
import { expect, test } from 'vitest';
import { product } from '../../../support/product.ts';
import { newUser } from '../../../support/user.ts';
import { until } from '../../../support/wait.ts';
import { freePort, reportInOrder } from '../support.ts';
import { broker, clientOf, publishingTo, readingFrom } from './support.ts';

const SESSIONS = 20;
const EVENTS_PER_SESSION = 500;
const QUIET = { HEADSPACE_SERVER_LOG_LEVEL: 'error' };

async function cluster() {
  const [{ root }, ports] = [newUser(), [await freePort(), await freePort(), await freePort()]];
  const routes = ports.map((port) => `"nats://127.0.0.1:${port}"`);
  const configOf = (index: number) => `server_name: n${index}
listen: "127.0.0.1:-1"
jetstream { store_dir: data }
cluster { name: fleet, listen: "127.0.0.1:${ports[index]}", routes: [${routes}] }`;
  return Promise.all(ports.map((_, index) => broker(configOf(index), join(root, `n${index}`))));
}

test('10,000 events arrive once and in order while a machine, a hub and the leader of three nodes are each killed', async () => {
  const nodes = await cluster();
  const url = nodes.map((node) => node.url).join();
  const [box, hub] = [product(), product()];
  const [boxEnv, hubEnv] = [publishingTo(url, 'box', QUIET), readingFrom(url, QUIET)];
  await Promise.all([box.start(boxEnv), hub.start(hubEnv)]);

  // The senders run only a little ahead of the kills, so that each falls in mid-stream.
  let [sent, allowed] = [0, 0];
  const sending = Array.from({ length: SESSIONS }, (_, n) =>
    reportInOrder(
      box,
      `s${n}`,
      EVENTS_PER_SESSION,
      () => ++sent < allowed || until(() => sent < allowed, 'the next kill', 120_000),
    ),
  );
  const restart = (server, env) => () => server.stop('SIGKILL').then(() => server.start(env));
  async function killLeader() {
    const { config, cluster: members } = await (await clientOf(nodes[0], { reconnect: false })).streams.info(
      'HEADSPACE',
    );
    expect(config.num_replicas).toBe(3);
    await nodes[Number(members.leader.slice(1))].kill();
  }
  const newest = async () => (await hub.get('/api/events?limit=1&machine=box')).events[0]?.id;
  await until(newest, 'the stream', 90_000);
  for (const kill of [restart(box, boxEnv), restart(hub, hubEnv), killLeader]) {
    const before = await newest();
    allowed += 2500;
    await until(async () => (await newest()) !== before, 'events to flow', 90_000);
    await kill();
  }
  allowed = Infinity;
  await Promise.all(sending);

  await box.hook('Stop', { session_id: 's0' });
  await until(async () => (await hub.events({ type: 'Stop' })).length > 0, 'the last event', 120_000);
  const gist = ({ session_id, type, summary }) => `${session_id} ${type} ${summary}`;
  const events = await hub.events();
  expect(events.filter(({ type }) => type === 'UserPromptSubmit')).toHaveLength(10_000);
  expect(events.map(gist)).toEqual((await box.events()).map(gist));
}, 400_000);
