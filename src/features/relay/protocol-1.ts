// A relay of the first release sends its working states, and events that are not yet translated.

import { Type } from 'typebox';
import type { Adapters } from '../../adapters/adapters.ts';
import { objectOf } from '../../lib/json.ts';
import { AnyObject } from '../../lib/schema.ts';
import { isLive } from '../../state/session.ts';
import { viewOf } from '../../state/view.ts';
import { Milliseconds, StateSchema } from '../../state/view-schema.ts';
import type { FirstRelease } from '../../store/format-5.ts';
import { pack } from '../../store/packed-facts.ts';
import { type ItemReader, MachineId, read, reader, SessionId } from './protocol.ts';

const list = Type.Optional(Type.Array(AnyObject));

/** Enough to make a view of it, or to name what is wrong. */
const readState = reader(
  Type.Object({
    session: Type.Object({
      ...{ machineId: MachineId, id: SessionId, status: Type.Object({ state: StateSchema, since: Milliseconds }) },
      ...{ startedAt: Type.Optional(Milliseconds), lastActiveAt: Type.Optional(Milliseconds) },
      ...{ calls: list, requests: list, subagents: list, tasks: list, files: list },
    }),
  }),
);

/** Turns each item into today's, which is then checked like any other. */
export function protocol1Reader(firstRelease: FirstRelease, adapters: Adapters): ItemReader {
  return {
    session(item) {
      const state = firstRelease.session(readState(item).session);
      const view = viewOf(state, adapters.traitsOf(state));
      // A relay that takes no actions says so of answers too.
      view.unavailable = { ...view.unavailable, ...(isLive(state) && state.notes.unavailable) };
      return read.session({ ...objectOf(item), session: view });
    },
    event(item) {
      const native = read.nativeEvent(item);
      const translated = {
        ...native,
        cli: native.sessionId && firstRelease.cli,
        ...firstRelease.event(native, undefined),
      };
      return { ...translated, ...pack(translated) };
    },
  };
}
