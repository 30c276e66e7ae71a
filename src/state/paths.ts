import type { SessionView } from './view-schema.ts';

/** The path of a session's page, or of something below it. */
export const sessionPath = ({ session_id, machine_id }: SessionView, ...below: string[]): string =>
  `/sessions/${[session_id, ...below].map(encodeURIComponent).join('/')}?machine=${encodeURIComponent(machine_id)}`;
