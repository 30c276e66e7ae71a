import type { Core, Service } from '../core.ts';
import { Refusal } from '../errors.ts';
import type { Perform } from '../state/action.ts';
import type { ReceivedHook } from '../tracker/received-hook.ts';

export interface Control extends Service {
  perform: Perform;
  /** The id under which the script is to poll for an answer, if this hook is to be held. */
  hold(hook: ReceivedHook): string | undefined;
}

export const createControl = (_core: Core): Control => ({
  start() {},
  stop() {},
  perform: () => Promise.reject(new Refusal(409, 'Not built yet')),
  hold: () => undefined,
});
