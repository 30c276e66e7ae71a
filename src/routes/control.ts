import type { Http, Parts } from './parts.ts';

export function controlRoutes(_http: Http, _parts: Parts): void {}
