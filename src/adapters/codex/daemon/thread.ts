// A thread is a session, or one of its subagents.

import { amountOf, type JsonObject, objectOf, textOf } from '../../../lib/json.ts';
import { labelOf } from '../../../lib/text.ts';
import { isSessionId } from '../../../state/session.ts';
import type { Attributes, RegistryReading } from '../../../state/working-state.ts';

export type ThreadStatus = Exclude<RegistryReading['status'], 'panel'>;

export interface Thread {
  id: string;
  /** Its own id, unless it is a subagent. */
  sessionId: string;
  /** One of Codex's own helpers, such as the one that names a session. */
  isHelper: boolean;
  attributes: Attributes;
  createdAt: number;
  status: ThreadStatus | 'closed';
  since: number;
  isSubscribed: boolean;
  /** The items that have begun and not ended, by id. */
  running: Map<string, JsonObject>;
}

/** Throws if the protocol has changed beyond recognition. */
export function threadFrom(given: unknown, now: number): Thread {
  const {
    id,
    sessionId = id,
    cwd,
    name,
    model,
    cliVersion,
    path,
    ephemeral,
    source,
    gitInfo,
    ...more
  } = objectOf(given);
  if (!isSessionId(id) || !isSessionId(sessionId) || !textOf(cwd)) throw new Error('a session has an unknown form');
  const timeOf = (seconds: unknown): number => Math.min((amountOf(seconds) ?? Infinity) * 1000, now);
  return {
    id,
    sessionId,
    isHelper: ephemeral === true || (id === sessionId && objectOf(source).subAgent !== undefined),
    attributes: {
      cwd: textOf(cwd),
      name: labelOf(name),
      model: labelOf(model),
      version: labelOf(cliVersion),
      branch: labelOf(objectOf(gitInfo).branch),
      transcriptPath: textOf(path),
      hosted: true,
      headless: false,
    },
    createdAt: timeOf(more.createdAt),
    status: statusFrom(more.status),
    since: timeOf(more.updatedAt),
    isSubscribed: false,
    running: new Map(),
  };
}

export function statusFrom(given: unknown): Thread['status'] {
  const { type, activeFlags } = objectOf(given);
  if (type === 'idle' || type === 'systemError') return 'idle';
  if (type === 'notLoaded') return 'closed';
  if (type !== 'active' || !Array.isArray(activeFlags))
    throw new Error(`it gave the unknown status "${labelOf(type)}"`);
  if (activeFlags.includes('waitingOnApproval')) return 'permission';
  return activeFlags.includes('waitingOnUserInput') ? 'input' : 'busy';
}

export const isActive = ({ status }: Thread): boolean => status !== 'idle' && status !== 'closed';

/** A session is as its thread that needs the user most. */
export const statusOfAll = (threads: Thread[]): ThreadStatus =>
  (['permission', 'input', 'busy'] as const).find((it) => threads.some(({ status }) => status === it)) ?? 'idle';
