import type { Http, Parts } from './parts.ts';

export function relayRoutes(_http: Http, _parts: Parts): void {}
