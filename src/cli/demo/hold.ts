import type { App } from '../../app.ts';
import type { PollReply } from '../../features/control/hold.ts';
import type { Ignored } from '../../hooks/receiver.ts';
import { isObject, type JsonObject, objectOf, textOf } from '../../lib/json.ts';
import type { OwnChange } from '../../tracker/change.ts';

export interface Decision {
  allowed: boolean;
  message?: string;
  /** The call's input with the user's answers in it. */
  input?: JsonObject;
}

/** Waits for the dashboard's answer as the hook script would. With no terminal to fall back on, a release is a no. */
export async function awaitAnswer({ control, machines }: App['parts'], change: OwnChange | Ignored): Promise<Decision> {
  const holdId = 'ignored' in change ? undefined : control.hold(change);
  let reply: PollReply = 'again';
  while (holdId && reply === 'again') {
    reply = await new Promise<PollReply>((resolve) => {
      const take = async (given: PollReply): Promise<boolean> => {
        resolve(given);
        return true;
      };
      control.poll(holdId, { machineId: machines.localId, reply: take, onClose() {} });
    });
  }
  const { behavior, message, updatedInput } = objectOf(objectOf(objectOf(reply).hookSpecificOutput).decision);
  return {
    allowed: behavior === 'allow',
    message: textOf(message),
    input: isObject(updatedInput) ? updatedInput : undefined,
  };
}
