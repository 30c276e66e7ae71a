import type { Core, Service } from '../core.ts';
import { Refusal } from '../errors.ts';
import type { Perform } from '../state/action.ts';

export interface Relay extends Service {
  /** Passes an action on to the machine that runs the session. */
  perform: Perform;
}

export const createRelay = (_core: Core, _performHere: Perform): Relay => ({
  start() {},
  stop() {},
  perform: () => Promise.reject(new Refusal(409, 'Not built yet')),
});
