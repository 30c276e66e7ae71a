// The one place that knows the format of <claude folder>/sessions/<pid>.json.

import { readFileSync } from 'node:fs';
import { orAbsent } from '../../../lib/files.ts';
import { amountOf, type JsonObject, parseObject, textOf } from '../../../lib/json.ts';
import { labelOf } from '../../../lib/text.ts';
import { isSessionId } from '../../../state/session.ts';
import type { Attributes, RegistryReading } from '../../../state/working-state.ts';
import { withTraits } from '../attributes.ts';

export interface RegistryEntry {
  sessionId: string;
  procStart: string | null;
  pidDomain: string | undefined;
  startedAt: number;
  /** Null in versions that write no status, and for a moment at start. */
  reading: RegistryReading | null;
  /** Why the process runs no conversation: it is kept ready for the next background one, or its own has moved to one. */
  noConversationReason: 'spare' | 'moved_to_background' | undefined;
  attributes: Attributes;
}

/** The pid that a file of the registry is about. Keys and other files there are not ours to read. */
export const pidOfEntry = (name: string): number | undefined =>
  /^[1-9]\d{0,8}\.json$/.test(name) ? Number.parseInt(name, 10) : undefined;

/** Undefined if the file is gone, or caught half-written. */
export function readRegistryEntry(file: string, now: number): RegistryEntry | undefined {
  const fields = parseObject(orAbsent(() => readFileSync(file, 'utf8')) ?? '');
  if (!fields || !isSessionId(fields.sessionId)) return undefined;
  const startedAt = Math.min(amountOf(fields.startedAt) ?? now, now);
  const status = statusIn(fields);
  const at = Math.min(amountOf(fields.statusUpdatedAt) ?? amountOf(fields.updatedAt) ?? startedAt, now);
  const tmuxPane = /%\d+$/.exec(textOf(fields.tmux) ?? '')?.[0];
  return {
    sessionId: fields.sessionId,
    procStart: labelOf(typeof fields.procStart === 'number' ? String(fields.procStart) : fields.procStart) ?? null,
    pidDomain: textOf(fields.pidDomain),
    startedAt,
    reading: status ? { status, at, readAt: now } : null,
    noConversationReason: noConversationReasonIn(fields),
    attributes: withTraits({
      cwd: textOf(fields.cwd),
      // A derived name is only the folder's with two letters added, and a job is at first named by its id.
      name: fields.nameSource === 'derived' || fields.name === fields.jobId ? undefined : labelOf(fields.name),
      version: labelOf(fields.version),
      entrypoint: labelOf(fields.entrypoint),
      detached: fields.kind === undefined ? undefined : fields.kind === 'bg',
      terminal: tmuxPane ? { tmuxSocket: null, tmuxPane, terminalId: null } : undefined,
    }),
  };
}

function noConversationReasonIn({ spare, parkedJobId, status }: JsonObject): RegistryEntry['noConversationReason'] {
  if (status === 'busy' || status === 'waiting') return undefined;
  if (spare === true) return 'spare';
  return textOf(parkedJobId) ? 'moved_to_background' : undefined;
}

function statusIn({ status, waitingFor }: JsonObject): RegistryReading['status'] | undefined {
  if (status === 'idle' || status === 'shell') return 'idle';
  if (status === 'busy') return 'busy';
  if (status !== 'waiting') return undefined;
  if (waitingFor === 'dialog open') return 'panel';
  return waitingFor === 'input needed' ? 'input' : 'permission';
}
