import type { Http, Parts } from './parts.ts';

export function importRoutes(_http: Http, _parts: Parts): void {}
