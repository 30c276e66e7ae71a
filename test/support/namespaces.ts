import { execaSync } from 'execa';

/** The flags of `unshare` that give a command pids of its own. */
export const UNSHARE = ['--user', '--map-root-user', '--pid', '--fork'];
export const canUnshare = !execaSync('unshare', [...UNSHARE, '--mount-proc', 'true'], { reject: false }).failed;
