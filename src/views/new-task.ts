import type { Launch } from '../adapters/adapter.ts';
import type { Services } from '../adapters/adapters.ts';
import type { Relay } from '../features/relay/relay.ts';
import { isConversation } from '../state/board.ts';
import { isLive } from '../state/session.ts';

type Deps = Pick<Services, 'config' | 'store' | 'tracker' | 'machines' | 'adapters'> & { relay: Relay };

interface TaskChoices {
  /** The latest first. */
  folders: { path: string; machine: string }[];
  machines: { id: string; label: string }[];
  /** The CLIs that the user seems to have, with what each can be started with. */
  clis: ({ cli: string; label: string } & Pick<Launch, 'modes' | 'models'>)[];
}

const FOLDERS_OFFERED = 20;

/** What the form for a new task offers. */
export function taskChoices({ config, store, tracker, machines, adapters, relay }: Deps): TaskChoices {
  const ids = [machines.localId, ...relay.startable()];
  const used = [
    ...tracker
      .cards()
      .filter((session) => isLive(session) || isConversation(session))
      .sort((a, b) => b.lastActiveAt - a.lastActiveAt),
    ...store.conversations.recentProjects(),
  ];
  const folders = used.flatMap(({ machineId, projectPath: path }) =>
    path && ids.includes(machineId) ? { path, machine: machineId } : [],
  );
  const inUse = new Set(store.facets.clis());
  const present = adapters.all.filter(({ cli, launch, isPresent }) => launch && (inUse.has(cli) || isPresent?.()));
  return {
    folders: [...new Map(folders.map((folder) => [`${folder.machine} ${folder.path}`, folder])).values()].slice(
      0,
      FOLDERS_OFFERED,
    ),
    machines: ids.map((id) => ({ id, label: machines.labelOf(id) })),
    clis: (present.length > 0 ? present : [adapters.usual]).map(({ cli, label, launch }) => ({
      cli,
      label,
      modes: launch?.modes.filter(({ skipsPermissions }) => !skipsPermissions || config.launch.allow_bypass) ?? [],
      models: launch?.models ?? [],
    })),
  };
}
