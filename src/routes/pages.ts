import type { Http, Parts } from './parts.ts';

export function pageRoutes(_http: Http, _parts: Parts): void {}
