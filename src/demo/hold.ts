import type { App } from '../app.ts';
import type { PollReply } from '../control/hold.ts';
import type { Reception } from '../hooks/receiver.ts';
import { isObject, type JsonObject, objectOf, textOf } from '../json.ts';

export interface Decision {
  allowed: boolean;
  message?: string;
  /** The call's input with the user's answers in it. */
  input?: JsonObject;
}

/** Waits for the dashboard's answer as the hook script would. With no terminal to fall back on, a release is a no. */
export async function awaitAnswer({ control, machines }: App['parts'], reception: Reception): Promise<Decision> {
  const holdId = reception.status === 'ok' ? control.hold(reception) : undefined;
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
