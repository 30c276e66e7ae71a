import type { Core, Service } from '../core.ts';

export interface Poller extends Service {
  catchUp(session: import('../state/session.ts').Session): Promise<void>;
}

export const createPoller = (_core: Core, _schedule: unknown): Poller => ({
  start() {},
  stop() {},
  async catchUp() {},
});
