import { HttpError } from '../lib/errors.ts';
import { repositoryOf } from '../lib/repository.ts';
import { refusingToSpeak } from '../state/action.ts';
import type { RepositoryFinder } from '../state/project.ts';
import type { Session } from '../state/session.ts';
import type { CliTraits } from '../state/view.ts';
import type { SessionState } from '../state/working-state.ts';
import type { Core } from '../tracker/core.ts';
import type { Adapter } from './adapter.ts';
import { type Describe, PLAIN_DESCRIBE } from './describe.ts';
import { fileChange } from './file-change.ts';

/** The adapters that this Headspace has, by their CLI. */
export class Adapters {
  readonly all: Adapter[];
  /** Hooks that name no CLI are the first one's. */
  readonly usual: Adapter;

  constructor(all: [Adapter, ...Adapter[]]) {
    this.all = all;
    this.usual = all[0];
  }

  /** A newer relay, or an older database, can have a CLI that is unknown here. It can then be shown, and no more. */
  of({ cli }: { cli: string | null }): Adapter {
    return this.all.find((adapter) => adapter.cli === cli) ?? { cli: cli ?? '', label: cli ?? '' };
  }

  /** A capability that an action cannot do without. */
  need<Member extends 'steer' | 'launch'>(session: Session, member: Member): NonNullable<Adapter[Member]> {
    const adapter = this.of(session);
    const capability = adapter[member];
    if (!capability) throw new HttpError(409, cannot(member, adapter));
    return capability;
  }

  describe(about: { cli: string | null }): Describe {
    return this.of(about).describe ?? PLAIN_DESCRIBE;
  }

  /** The name of a tool's icon. Statistics know a tool by its name alone, so every adapter is asked. */
  iconOf(tool: string): string {
    return this.all.map(({ describe }) => describe?.icon?.(tool)).find(Boolean) ?? 'wrench';
  }

  hookNames(): string[] {
    return [...new Set(this.all.flatMap(({ hooks }) => hooks?.events.map(({ name }) => name) ?? []))];
  }

  readonly repositoryOf: RepositoryFinder = (session, directory, isLocal) =>
    this.of(session).worktreeAt?.(directory) ?? (isLocal ? repositoryOf(directory) : null);

  readonly traitsOf = (session: SessionState, isLocal: boolean): CliTraits => {
    const adapter = this.of(session);
    const { hooks, steer, launch, model } = adapter;
    const outOfReach = steer ? steer.whyNot?.(session) : cannot('steer', adapter);
    return {
      hasHooks: hooks !== undefined,
      unsupported: {
        ...(outOfReach && refusingToSpeak(outOfReach)),
        ...(!launch?.restart && { reload: cannot('reload', adapter) }),
        ...(!launch && { reload: cannot('launch', adapter), resume: cannot('launch', adapter) }),
        ...(!hooks?.hold && !steer?.answer && { answer: 'Answer in the terminal' }),
      },
      steersByPane: steer?.byPane ?? true,
      steeringAdvice: isLocal ? steer?.mod?.advice(session) : undefined,
      assumedWindow: model?.window(session.attributes.model, session.context.tokens ?? 0),
      resume: launch?.resumeFrom(session) ?? null,
      planModes: adapter.planModes?.(session) ?? [],
      editMode: (request) => adapter.editMode?.(session, request),
      unaskedMode: adapter.unaskedModes?.get(session.attributes.permissionMode ?? '') ?? null,
      hooksInstalledAt: () => (isLocal ? hooks?.setup?.installedAt(session) : undefined),
      fileChange({ tool, input, trusted }) {
        const edit = adapter.describe?.edit?.(tool ?? '', input);
        // Anything on this machine can post a request that names any file.
        return edit && (trusted && isLocal && !session.attributes.contained ? fileChange(edit, input) : null);
      },
    };
  };
}

const cannot = (what: string, { label }: Adapter): string => `Headspace cannot ${what} ${label}.`;

/** What the parts above the adapters can be handed. */
export interface Services extends Core {
  adapters: Adapters;
}
