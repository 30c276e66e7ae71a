import { randomUUID } from 'node:crypto';
import { digest } from '../../lib/digest.ts';
import type { MetaStore } from '../../store/meta.ts';

const KEY = 'relay_identity';

/** The secret by which hubs know this Headspace, made when it is first needed. */
export function ownIdentity(meta: MetaStore): string {
  const identity = meta.get<string>(KEY) ?? randomUUID();
  meta.set(KEY, identity);
  return identity;
}

export const isOwnIdentity = (meta: MetaStore, identity: string): boolean => meta.get<string>(KEY) === identity;

/** A relay's name on a hub. It can be shown, since the secret cannot be had from it. */
export const relayIdOf = (identity: string): string => `relay-${digest(identity)}`;

/** A relay's machine ids are put under its own on the hub, so whatever it sends, it speaks only for its own machines. */
export const idOnHub = (relayId: string, machineId: string): string => `${relayId}.${machineId}`;

export function idOnRelay(id: string): { relayId: string; machineId: string } {
  const [relayId = '', machineId = ''] = id.split('.');
  return { relayId, machineId };
}
