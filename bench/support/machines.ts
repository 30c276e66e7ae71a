// Stand-ins for a fleet's machines. They send what a real relay has sent, under their own names.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type NatsConnection } from '@nats-io/transport-node';
import { WebSocket, WebSocketServer } from 'ws';
import { BEAT_MS, type Said, subjectOf } from '../../src/features/relay/broker/messages.ts';
import { split } from '../../src/features/relay/broker/parts.ts';
import { type Batch, type EventItem, PROTOCOL, type SessionItem } from '../../src/features/relay/protocol.ts';
import type { Scope } from './scope.ts';
import { type Home, newHome, startHeadspace } from './servers.ts';
import { eventsOfFleet, post } from './traffic.ts';

export interface Samples {
  machineId: string;
  sessions: SessionItem[];
  /** The first session, while it asks for a permission. */
  asking: SessionItem;
  event: EventItem;
}

export interface Machine {
  connect(): Promise<void>;
  disconnect(): Promise<void>;
  /** Sends one event with its session. */
  work(): void;
  ask(on: boolean): void;
}

const SESSIONS = 20;

export async function sampleSessions(scope: Scope): Promise<Samples> {
  const [latest, events] = [new Map<string, SessionItem>(), [] as EventItem[]];
  const sink = new WebSocketServer({ host: '127.0.0.1', port: 0 }).on('connection', (socket) =>
    socket.on('message', (data) => {
      const message = JSON.parse(String(data));
      for (const item of message.sessions ?? []) latest.set(item.session.session_id, item);
      events.push(...(message.events ?? []));
      socket.send(
        JSON.stringify({ type: message.type === 'hello' ? 'welcome' : 'ack', now: Date.now(), cursor: null, live: [] }),
      );
    }),
  );
  await once(sink, 'listening');
  const HEADSPACE_RELAY_URL = `http://127.0.0.1:${(sink.address() as AddressInfo).port}`;
  const relay = await startHeadspace(scope, newHome(scope), { HEADSPACE_RELAY_URL, HEADSPACE_RELAY_TOKEN: 'any' });
  const traffic = eventsOfFleet(SESSIONS);
  for (let sent = 0; sent < SESSIONS * 26; sent++) await post(relay.url, traffic.next().value);
  await sleep(1000);
  const sessions = [...latest.values()];
  const { session_id = '', machine_id: machineId = '' } = sessions[0]?.session ?? {};
  await post(relay.url, {
    hook_event_name: 'PermissionRequest',
    session_id,
    tool_name: 'Bash',
    tool_input: { command: 'make' },
  });
  await sleep(1000);
  await relay.stop();
  sink.close();
  const [asking, event] = [latest.get(session_id), events.findLast(({ kind }) => kind === 'call-ended')];
  if (!asking || !event) throw new Error('The sample relay sent nothing');
  return { machineId, sessions, asking, event };
}

function sending(
  name: string,
  samples: Samples,
  send: (batch: Batch) => void,
): Pick<Machine, 'work' | 'ask'> & { all(): void } {
  let seq = 0;
  function batch(sessions: SessionItem[], events: EventItem[]): void {
    const fresh = events.map((event) => ({ ...event, at: Date.now(), seq: ++seq }));
    const cursor = { seq, revision: 0, start: name, offset: 0 };
    send({ type: 'batch', cursor, machines: [{ id: samples.machineId, name }], sessions, events: fresh, gone: [] });
  }
  return {
    all: () => batch(samples.sessions, []),
    work: () =>
      batch(
        samples.sessions
          .slice(1)
          .slice(seq % (SESSIONS - 1))
          .slice(0, 1),
        [samples.event],
      ),
    ask: (on) => batch(on ? [samples.asking] : samples.sessions.slice(0, 1), [samples.event]),
  };
}

export function directMachine(name: string, samples: Samples, url: string, { paths }: Home): Machine {
  const [identity, queue] = [randomUUID(), [] as Batch[]];
  let socket: WebSocket;
  let isAwaited = true;
  function sendNext(): void {
    const next = isAwaited ? undefined : queue.shift();
    if (!next) return;
    isAwaited = true;
    socket.send(JSON.stringify(next));
  }
  const machine = sending(name, samples, (batch) => {
    queue.push(batch);
    sendNext();
  });
  return {
    ...machine,
    async connect() {
      isAwaited = true;
      socket = new WebSocket(`${url}/relay`, {
        headers: { authorization: `Bearer ${readFileSync(paths.ingestToken)}` },
      });
      socket.on('message', () => {
        isAwaited = false;
        sendNext();
      });
      await once(socket, 'open');
      const hello = { type: 'hello', protocol: PROTOCOL, version: '0', identity, allowControl: true };
      socket.send(JSON.stringify({ ...hello, machine: { id: samples.machineId, name } }));
      machine.all();
    },
    async disconnect() {
      socket.close();
      await once(socket, 'close');
    },
  };
}

export function brokeredMachine(name: string, samples: Samples, servers: string): Machine {
  let nats: NatsConnection;
  let beating: NodeJS.Timeout;
  let [number, after] = [0, 0];
  const sender = { protocol: PROTOCOL, origin: samples.machineId, start: name };
  function tell(kind: 'events' | 'presence', message: Said): void {
    for (const { data, headers } of split(message, nats)) nats.publish(subjectOf(kind, name), data, { headers });
  }
  const announce = (online: boolean): void =>
    tell('presence', { ...sender, number, now: Date.now(), online, allowControl: true });
  const machine = sending(name, samples, (batch) => {
    tell('events', { ...sender, number: ++number, now: Date.now(), after, starts: [], batch });
    after = batch.cursor.seq;
  });
  return {
    ...machine,
    async connect() {
      nats = await connect({ servers });
      nats.subscribe(subjectOf('orders', name), {
        callback: (_, order) => (order.string().includes('welcome') ? machine.all() : announce(true)),
      });
      machine.all();
      announce(true);
      beating = setInterval(() => announce(true), BEAT_MS);
    },
    async disconnect() {
      clearInterval(beating);
      announce(false);
      await nats.drain();
    },
  };
}
