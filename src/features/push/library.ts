import { createRequire } from 'node:module';

/** Loaded at its first use. Unlike an import, this can be tried again if it fails, as for lack of file descriptors. */
export const webPush = (): typeof import('web-push') => createRequire(import.meta.url)('web-push');
