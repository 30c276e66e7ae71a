// A relay of the first release sends its working states, and events that are not yet translated.

import { Type } from 'typebox';
import type { Adapters } from '../../adapters/adapters.ts';
import { objectOf } from '../../lib/json.ts';
import { AnyObject } from '../../lib/schema.ts';
import { inRepository } from '../../state/project.ts';
import { isLive, sessionKey } from '../../state/session.ts';
import { slotOfDay } from '../../state/usage.ts';
import { viewOf } from '../../state/view.ts';
import { Milliseconds, StateSchema } from '../../state/view-schema.ts';
import type { SessionState } from '../../state/working-state.ts';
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
    usage: list,
  }),
);

const REMEMBERED_SESSIONS = 500;

/** Turns each item into today's, which is then checked like any other. One reader serves one connection. */
export function protocol1Reader(firstRelease: FirstRelease, adapters: Adapters): ItemReader {
  // An event is translated in the light of its session, which the relay sends before it.
  const states = new Map<string, SessionState>();
  return {
    session(item) {
      const { session, usage = [] } = readState(item);
      const sent = firstRelease.session(session);
      const state = inRepository(sent, (directory) => adapters.repositoryOf(sent, directory, false));
      states.delete(sessionKey(state));
      states.set(sessionKey(state), state);
      if (states.size > REMEMBERED_SESSIONS) states.delete(states.keys().next().value ?? '');
      const view = viewOf(state, { ...adapters.traitsOf(state, false), planModes: [] });
      // A relay that takes no actions says so of answers too.
      view.unavailable = { ...view.unavailable, ...(isLive(state) && state.notes.unavailable) };
      view.unavailable.command ??= 'Its machine runs an older Headspace, which has no commands.';
      const rows = usage.map((row) => ({
        ...row,
        slot: slotOfDay(String(row.day)),
        knownCost: row.cost ?? 0,
        incomplete: false,
      }));
      return read.session({ ...objectOf(item), session: view, usage: rows, allUsage: rows.length > 0 });
    },
    event(item) {
      const native = read.nativeEvent(item);
      const state = states.get(sessionKey({ machineId: native.machineId, id: native.sessionId ?? '' }));
      const translated = { ...native, cli: native.sessionId && firstRelease.cli, ...firstRelease.event(native, state) };
      return { ...translated, ...pack(translated) };
    },
  };
}
