import type { Core, Service } from '../core.ts';
import type { Receiver } from './receiver.ts';

export type Outbox = Service;

export const createOutbox = (_core: Core, _receive: Receiver): Outbox => ({ start() {}, stop() {} });
