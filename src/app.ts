import { createAutomation } from './automation/automation.ts';
import { createContext } from './context/context.ts';
import { createControl } from './control/control.ts';
import { type Core, openCore, type Service, type Setup } from './core.ts';
import { Outbox } from './hooks/outbox.ts';
import { createReceiver } from './hooks/receiver.ts';
import { HookStatus } from './hooks/status.ts';
import { createPoller } from './polling/poller.ts';
import { createRelay } from './relay/relay.ts';
import { apiRoutes } from './routes/api.ts';
import { contextRoutes } from './routes/context.ts';
import { controlRoutes } from './routes/control.ts';
import { historyPageRoutes } from './routes/history-pages.ts';
import { hookRoutes } from './routes/hooks.ts';
import { createHttp } from './routes/http.ts';
import { importRoutes } from './routes/import.ts';
import { pageRoutes } from './routes/pages.ts';
import type { Http, Parts } from './routes/parts.ts';
import { relayRoutes } from './routes/relay.ts';
import { socketRoutes } from './routes/sockets.ts';
import { systemRoutes } from './routes/system.ts';
import { Entrances } from './server/entrances.ts';
import { removeServerInfo, writeServerInfo } from './server/info.ts';
import type { Perform } from './state/action.ts';
import { explainAtStart } from './store/failure.ts';
import { createLaneRecorder } from './tracker/lane-recorder.ts';
import { createPruner } from './tracker/pruner.ts';
import { createTicker } from './tracker/ticker.ts';
import { Credentials } from './trust/credentials.ts';

export interface App {
  url: string;
  parts: Parts;
  stop(): Promise<void>;
}

const ROUTES: ((http: Http, parts: Parts) => void)[] = [
  systemRoutes,
  hookRoutes,
  apiRoutes,
  importRoutes,
  controlRoutes,
  socketRoutes,
  contextRoutes,
  relayRoutes,
  pageRoutes,
  historyPageRoutes,
];

/** Builds the parts, starts them and listens. If any step fails, those before it are undone. */
export async function startApp(setup: Setup): Promise<App> {
  const core = openCore(setup);
  const undo: Service['stop'][] = [() => core.close()];
  const stop = async (): Promise<void> => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    const parts = assemble(core);
    const http = await createHttp(parts);
    for (const addRoutes of ROUTES) addRoutes(http, parts);
    // Those that listen come before those that report, and the outbox is drained before the first reconciliation.
    const { control, context, outbox, poller, relay, pruner, entrances } = parts;
    const listeners = [control, context, createLaneRecorder(core)];
    for (const service of [...listeners, outbox, poller, createAutomation(core), createTicker(core), relay, pruner]) {
      undo.push(() => service.stop());
      await service.start();
    }
    undo.push(
      () => http.close(),
      () => entrances.close(),
      () => removeServerInfo(core.paths),
    );
    await entrances.open(http);
    writeServerInfo(core.paths, { pid: process.pid, url: entrances.url });
    return { url: entrances.url, parts, stop };
  } catch (error) {
    await stop();
    throw explainAtStart(error, setup.paths.database);
  }
}

function assemble(core: Core): Parts {
  const hookStatus = new HookStatus(core);
  const receive = createReceiver(core, hookStatus);
  const poller = createPoller(core, hookStatus);
  const control = createControl(core);
  const relay = createRelay(core, control.perform);
  const perform: Perform = (session, action, door) =>
    (core.machines.get(session.machineId)?.kind === 'relay' ? relay : control).perform(session, action, door);
  return {
    ...core,
    credentials: new Credentials(core),
    entrances: new Entrances(core),
    outbox: new Outbox(core, receive),
    context: createContext(core, poller.catchUp),
    pruner: createPruner(core),
    hookStatus,
    receive,
    poller,
    control,
    relay,
    perform,
  };
}
