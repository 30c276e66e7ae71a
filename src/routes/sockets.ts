import type { Http, Parts } from './parts.ts';

export function socketRoutes(_http: Http, _parts: Parts): void {}
