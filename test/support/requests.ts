import type { testApp } from './app.ts';
import { until } from './wait.ts';

type App = Awaited<ReturnType<typeof testApp>>;

export const RULE = {
  type: 'addRules',
  rules: [{ toolName: 'Bash', ruleContent: 'npm test:*' }],
  behavior: 'allow',
  destination: 'localSettings',
};

export const bash = (command: string, more = {}) => ({ tool_name: 'Bash', tool_input: { command }, ...more });

const options = (...labels: string[]) => labels.map((label) => ({ label, description: `Go with ${label}` }));

export const QUESTIONS = [
  { question: 'Which database?', header: 'Database', multiSelect: false, options: options('SQLite', 'Postgres') },
  { question: 'Which extras?', header: 'Extras', multiSelect: true, options: options('Search', 'Reviews', 'Coupons') },
  { question: 'What name?', header: 'Name', multiSelect: false, options: options('Shop', 'Store') },
];

import { requestIn } from '../../src/state/event.ts';

/** Reports a hook as the outbox does: trusted, and with what the script saw around it. */
export const report = ({ parts }: App, name: string, fields = {}, origin = undefined) =>
  parts.receive({
    name,
    payload: { session_id: 's', cwd: '/work/shop', prompt_id: 'turn', ...fields },
    machineId: parts.machines.localId,
    trusted: true,
    origin,
  });

/** Opens a permission request, and plays the hook script's part in its hold. */
export async function ask(app: App, fields, origin = undefined) {
  const hook = await report(app, 'PermissionRequest', fields, origin);
  const holdId = app.parts.control.hold(hook);
  const { id: sessionId } = hook.session;
  const id = requestIn(hook.event).id;
  const shown = async () => (await app.session(sessionId)).requests.find((request) => request.id === id);
  const path = `/api/sessions/${sessionId}/requests/${id}`;
  const poll = () => app.act(`/hook/hold/${holdId}`);
  if (holdId) await until(async () => (await shown())?.answerable, 'the hold');
  return {
    id,
    holdId,
    path,
    shown,
    poll,
    answer: (body) => app.act(path, body),
    /** Polls to the end, and resolves to the decision that the script would print, or to null. */
    async outcome() {
      for (let polls = 0; polls < 30; polls++) {
        const reply = await poll().catch(() => undefined);
        if (reply?.status === 200) return (await reply.json()).hookSpecificOutput.decision;
        if (reply?.status !== 202) return null;
      }
      throw new Error('The hold never ended');
    },
  };
}
