import type { Adapters, Services } from './adapters/adapters.ts';
import { firstRelease } from './adapters/claude/first-release.ts';
import { removeServerInfo, writeServerInfo } from './config/server-info.ts';
import { createContext } from './features/context/context.ts';
import { createControl } from './features/control/control.ts';
import { createStretchRecorder } from './features/insights/stretches.ts';
import { createLauncher } from './features/launch/launcher.ts';
import { createRestore } from './features/launch/restore.ts';
import { createLimits } from './features/limits/limits.ts';
import { Devices } from './features/push/devices.ts';
import { Push } from './features/push/push.ts';
import { createRelay } from './features/relay/relay.ts';
import { Reviewer } from './features/review/review.ts';
import { createRules } from './features/rules/rules.ts';
import { createSettingsReloader } from './features/settings/reload.ts';
import { afterBacklog } from './hooks/after-backlog.ts';
import { Outbox } from './hooks/outbox.ts';
import { createReceiver } from './hooks/receiver.ts';
import { HookStatus } from './hooks/status.ts';
import { HttpError, runAll } from './lib/errors.ts';
import { ImportOffer } from './polling/import-offer.ts';
import { createPoller } from './polling/poller.ts';
import { changeRoutes } from './routes/api/changes.ts';
import { contextRoutes } from './routes/api/context.ts';
import { controlRoutes } from './routes/api/control.ts';
import { deviceRoutes } from './routes/api/devices.ts';
import { historyRoutes } from './routes/api/history.ts';
import { importRoutes } from './routes/api/import.ts';
import { insightRoutes } from './routes/api/insights.ts';
import { launchRoutes } from './routes/api/launch.ts';
import { pushRoutes } from './routes/api/push.ts';
import { sessionRoutes } from './routes/api/sessions.ts';
import { systemRoutes } from './routes/api/system.ts';
import { hookRoutes } from './routes/hooks/hooks.ts';
import { modRoutes } from './routes/hooks/mod.ts';
import { createHttp } from './routes/http.ts';
import { Listeners } from './routes/listeners.ts';
import { pageRoutes } from './routes/pages/index.ts';
import type { Http, Parts } from './routes/parts.ts';
import { Credentials } from './routes/plugins/credentials.ts';
import { socketRoutes } from './routes/sockets/feeds.ts';
import type { Perform } from './state/action.ts';
import { isRelayed } from './state/session.ts';
import { viewOf } from './state/view.ts';
import { explainAtStart } from './store/failure.ts';
import type { Upgrade } from './store/format-5.ts';
import type { Service, Setup } from './tracker/core.ts';
import { openCore } from './tracker/open.ts';
import { createPruner } from './tracker/pruner.ts';
import { createSilenceWatch } from './tracker/silence.ts';
import { createTicker } from './tracker/ticker.ts';

export interface App {
  url: string;
  parts: Parts;
  stop(): Promise<void>;
}

export interface AppSetup extends Setup {
  adapters: Adapters;
  /** Is told how far the upgrade of an older database has come. */
  onUpgrade?: Upgrade['onProgress'];
}

// Each names the parts that it uses in its `Deps`.
const ROUTES: ((http: Http, parts: Parts) => Promise<void>)[] = [
  systemRoutes,
  deviceRoutes,
  pushRoutes,
  hookRoutes,
  modRoutes,
  sessionRoutes,
  insightRoutes,
  importRoutes,
  controlRoutes,
  launchRoutes,
  historyRoutes,
  changeRoutes,
  contextRoutes,
  socketRoutes,
  pageRoutes,
];

/** The store and the tracker, with nothing yet feeding them. */
export function openHome({
  adapters,
  onUpgrade = () => {},
  ...setup
}: AppSetup): Services & { close(): Promise<void> } {
  const upgrade: Upgrade = {
    firstRelease,
    viewOf: (session) => viewOf(session, adapters.traitsOf(session, false)),
    repositoryOf: adapters.repositoryOf,
    now: setup.clock.now(),
    onProgress: onUpgrade,
  };
  return { ...openCore(setup, upgrade, adapters), adapters };
}

/** Builds the parts, starts them and listens. If any step fails, those before it are undone. */
export async function startApp(setup: AppSetup): Promise<App> {
  const core = openHome(setup);
  const undo: Service['stop'][] = [core.close];
  const stop = (): Promise<void> => runAll(undo.splice(0).reverse());
  try {
    const { parts, services } = assemble(core);
    const { listeners, paths } = parts;
    const http = await createHttp(parts);
    for (const routes of ROUTES) http.register(routes, parts);
    await http.ready();
    await parts.credentials.dropFormerDevices();
    for (const service of services) {
      undo.push(() => service.stop());
      await service.start();
    }
    undo.push(
      () => http.close(),
      () => listeners.close(),
      () => removeServerInfo(paths),
      () => parts.control.suspend(),
    );
    await listeners.open(http);
    writeServerInfo(paths, { pid: process.pid, url: listeners.url });
    return { url: listeners.url, parts, stop };
  } catch (error) {
    await stop().catch((err) => setup.log.error({ err }, 'A failed start could not be undone'));
    throw explainAtStart(error, setup.paths.database);
  }
}

function assemble(core: Services): { parts: Parts; services: Service[] } {
  const { config, paths, env, clock, log, store, tracker, machines, problems, present, runInBackground, adapters } =
    core;
  const hookStatus = new HookStatus({ config, clock, store, tracker, problems, adapters });
  const receive = createReceiver({ config, clock, log, tracker, machines, adapters }, hookStatus);
  const outbox = new Outbox({ paths, clock, log, machines, problems, adapters }, receive);
  const poller = createPoller({ clock, store, tracker, machines, problems, runInBackground, adapters }, hookStatus);
  const launcher = createLauncher(
    { config, env, demo: core.demo, clock, tracker, machines, present, runInBackground, adapters },
    poller,
  );
  const control = createControl(
    { config, paths, env, clock, log, store, tracker, machines, runInBackground, adapters },
    poller.findTranscript,
    launcher.act,
  );
  const context = createContext(
    { config, clock, log, store, tracker, machines, present, runInBackground, adapters },
    poller.catchUp,
  );
  const reviewer = new Reviewer({ env, clock, log, tracker, machines, runInBackground });
  const relay = createRelay(
    { config, clock, log, store, tracker, machines, problems, present, runInBackground, adapters },
    { perform: control.perform, away: control.away, startTask: launcher.startTask, reader: reviewer },
    firstRelease,
  );
  const limits = createLimits({ clock, store, tracker, present, runInBackground });
  const stretches = createStretchRecorder({ store, tracker });
  const listeners = new Listeners({ config, paths });
  const devices = new Devices({ clock, store, tracker, runInBackground });
  const push = new Push({ config, clock, store, tracker, problems, demo: core.demo }, devices);
  const rules = createRules(
    { config, paths, env, clock, store, tracker, machines, problems, present, runInBackground },
    listeners,
    push,
    outbox,
  );
  const settings = createSettingsReloader(
    { config, paths, env, store, tracker, present, problems, runInBackground, adapters },
    rules.replace,
  );
  const ticker = createTicker({ config, clock, tracker, runInBackground });
  const pruner = createPruner({ config, clock, log, store, tracker, machines, runInBackground });
  const credentials = new Credentials({ paths, clock, store, tracker, demo: core.demo, runInBackground }, devices);
  const perform: Perform = (session, action, origin) =>
    (isRelayed(session) ? relay : control).perform(session, action, origin);
  const startTask: Parts['startTask'] = async ({ machine, ...task }, origin) => {
    const machineId = machine === undefined ? machines.localId : machines.idFor(machine);
    if (!machines.get(machineId)) throw new HttpError(404, `machine: there is no machine ${machine}`);
    return {
      ...(await (machineId === machines.localId
        ? launcher.startTask(task, origin)
        : relay.startTask(machineId, task, origin))),
    };
  };
  return {
    parts: {
      ...core,
      credentials,
      devices,
      push,
      listeners,
      hookStatus,
      receive,
      outbox,
      poller,
      importOffer: new ImportOffer(
        {
          config,
          env,
          clock,
          demo: core.demo,
          store,
          tracker,
          problems,
          adapters,
          runInBackground,
          findScanWorker: core.findScanWorker,
        },
        poller,
      ),
      control,
      context,
      relay,
      limits,
      reviewer,
      readerFor: (session) => (isRelayed(session) ? relay.reader : reviewer),
      pruner,
      perform,
      startTask,
      restore: createRestore({ clock, tracker, present }, perform),
    },
    // Those that listen come before those that report, and the outbox is drained before the first reconciliation.
    services: [
      relay.publishing,
      control,
      context,
      limits,
      stretches,
      outbox,
      afterBacklog(outbox, [poller, control.prompts, launcher], core),
      reviewer,
      rules,
      settings,
      ticker,
      createSilenceWatch({ config, clock, tracker, machines }),
      relay,
      pruner,
    ],
  };
}
