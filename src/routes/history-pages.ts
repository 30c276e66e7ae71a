import type { Http, Parts } from './parts.ts';

export function historyPageRoutes(_http: Http, _parts: Parts): void {}
