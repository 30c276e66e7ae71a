import { readFileSync } from 'node:fs';
import type { Paths } from '../../src/config/paths.ts';

/** The HTTP API, as a program of the user's would call it. */
export function clientFor(paths: Paths, url: () => string, beforeRead = () => {}) {
  const token = () => readFileSync(paths.token, 'utf8');
  async function get(path: string) {
    beforeRead();
    return (await fetch(url() + path)).json();
  }
  const post = (path: string, body?: unknown, headers = {}) =>
    fetch(url() + path, {
      method: 'POST',
      body: JSON.stringify(body ?? {}),
      headers: { 'content-type': 'application/json', ...headers },
    });
  const act = (path: string, body?: unknown) => post(path, body, { authorization: `Bearer ${token()}` });
  return {
    token,
    ingestToken: () => readFileSync(paths.ingestToken, 'utf8'),
    get,
    post,
    /** A POST with the owner's token. */
    act,
    /** Reports a hook with no token, and resolves to the reply. */
    hook: async (name: string, payload: object) => (await post('/hooks', { hook_event_name: name, ...payload })).json(),
    trustedHook: async (name: string, payload: object) =>
      (await act('/hooks', { hook_event_name: name, ...payload })).json(),
    session: (id: string) => get(`/api/sessions/${id}`),
    agents: async () => (await get('/api/agents')).agents,
    /** Every matching event, oldest first. */
    async events(filter: Record<string, string> = {}) {
      const events = [];
      for (let before = ''; before !== null; ) {
        const page = await get(`/api/events?${new URLSearchParams({ ...filter, limit: '1000', before })}`);
        events.push(...page.events);
        before = page.next;
      }
      return events.reverse();
    },
    signInLink: async () => (await (await act('/api/sign-in-links')).json()).url,
  };
}
