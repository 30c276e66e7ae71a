import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { testApp } from '../../support/app.ts';
import { until } from '../../support/wait.ts';

/** The settings of a relay that forwards to `url`. */
export const relayingTo = (hub, name = 'box', url = hub.url) => ({
  HEADSPACE_SERVER_MACHINE: name,
  HEADSPACE_RELAY_URL: url,
  HEADSPACE_RELAY_TOKEN: hub.ingestToken(),
});

export const testHub = (options = {}) => testApp({ env: { HEADSPACE_SERVER_MACHINE: 'desk' }, ...options });

export const problemsOf = (app) => app.parts.problems.all().map(({ message }) => message);

export const hubShows = (hub, id: string, fields: object) => expect.poll(() => hub.session(id)).toMatchObject(fields);

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Forwards a port on loopback, as a tunnel does, and can be cut. `listen` may make a TLS server. */
export async function tunnelTo(url: string, listen = createServer) {
  const ends = new Set();
  const state = { open: true, replies: true };
  const server = listen((near) => {
    if (!state.open) return near.destroy();
    const far = connect(Number(new URL(url).port), '127.0.0.1');
    const close = () => {
      near.destroy();
      far.destroy();
    };
    for (const end of [near, far]) ends.add(end.on('error', close).on('close', close));
    near.pipe(far);
    far.on('data', (chunk) => state.replies && near.write(chunk));
  });
  const cut = () => {
    state.open = false;
    for (const end of ends) end.destroy();
  };
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    cut();
    server.close();
  });
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    cut,
    loseReplies: () => Object.assign(state, { replies: false }),
    mend: () => Object.assign(state, { open: true, replies: true }),
  };
}

/** A hub and a relay, with a tunnel between them that can be cut. */
export async function pair({ hub: hubOptions = {}, relay: relayOptions = {} } = {}) {
  const hub = await testHub(hubOptions);
  const tunnel = await tunnelTo(hub.url);
  const env = relayingTo(hub, 'box', tunnel.url);
  const relay = await testApp({ env, ...relayOptions });
  // What happens before the link is up is sent in another order, and so gets other cards.
  await expect.poll(() => hub.parts.machines.all()).toHaveLength(2);
  return { hub, tunnel, relay, restart: () => testApp({ env, user: relay.user, ...relayOptions }) };
}

/** Posts one session's events in order. Each has an id, so that one whose reply a kill has taken can be sent again. */
export async function reportInOrder(relay, sessionId: string, count: number, onSent: () => unknown) {
  for (let n = 0; n < count; n++) {
    const post = () =>
      relay
        .post(
          '/hook/user-prompt-submit',
          { session_id: sessionId, prompt: `${n}` },
          { 'x-headspace-id': `${sessionId}-${n}` },
        )
        .then((reply) => reply.json())
        .catch(() => undefined);
    expect(await until(post, 'the relay', 90_000)).toMatchObject({ status: 'ok' });
    await onSent();
  }
}
