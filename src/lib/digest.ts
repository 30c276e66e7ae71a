import { hash } from 'node:crypto';

/** A short hash of a JSON value, for keys. */
export const digest = (value: unknown): string => hash('sha1', JSON.stringify(value), 'base64url').slice(0, 16);
