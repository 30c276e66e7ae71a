import type { Http, Parts } from './parts.ts';

export function contextRoutes(_http: Http, _parts: Parts): void {}
