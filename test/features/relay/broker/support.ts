import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { onTestFinished } from 'vitest';
import { natsServer, OPEN_BROKER } from '../../../support/nats-server.ts';
import { newUser } from '../../../support/user.ts';

export async function broker(config = OPEN_BROKER, folder = join(newUser().root, 'nats')) {
  const server = await natsServer(folder, config);
  onTestFinished(server.kill);
  return { ...server, url: `nats://${server.address}` };
}

export async function clientOf({ address }, options = {}) {
  const nats = await connect({ servers: address, ...options });
  onTestFinished(() => nats.close());
  return { nats, streams: (await jetstreamManager(nats, { checkAPI: false })).streams };
}

export const publishingTo = (url: string, name = 'box', more = {}) => ({
  HEADSPACE_SERVER_MACHINE: name,
  HEADSPACE_RELAY_URL: url,
  ...more,
});

export const readingFrom = (url: string, more = {}) => ({
  HEADSPACE_SERVER_MACHINE: 'desk',
  HEADSPACE_FLEET_URL: url,
  ...more,
});

export const promptsOn = async (hub, machine = 'box') =>
  (await hub.events({ machine, type: 'UserPromptSubmit' })).map(({ summary }) => summary);

export const stateOf = async (hub, name = 'box') =>
  (await hub.get('/api/machines')).machines.find(({ machine }) => machine === name)?.online;
