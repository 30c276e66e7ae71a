import { join } from 'node:path';
import { type Environment, folderFrom } from '../../config/paths.ts';

export const CODEX = 'codex';

export type CodexPaths = Record<'home' | 'sessions' | 'archive' | 'locks' | 'socket', string>;

export function codexPaths(env: Environment): CodexPaths {
  const home = folderFrom(env, 'CODEX_HOME', '.codex');
  return {
    home,
    sessions: join(home, 'sessions'),
    archive: join(home, 'archived_sessions'),
    locks: join(home, 'thread-writer-locks'),
    socket: join(home, 'app-server-control', 'app-server-control.sock'),
  };
}

/** Whichever process has a session open holds this. It outlasts only one that was killed. */
export const lockOf = ({ locks }: CodexPaths, sessionId: string): string => join(locks, `${sessionId}.lock`);
