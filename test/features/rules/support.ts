import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { newUser, type User } from '../../support/user.ts';
import { until } from '../../support/wait.ts';
import { contextApp } from '../context/support.ts';

/** A webhook's far end on loopback. It gives the scripted replies in turn, and then 200. 'hang' gives none. */
export async function target(replies = []) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: await json(request) });
    const reply = replies.shift() ?? [200];
    if (reply !== 'hang') response.writeHead(reply[0], reply[1]).end(reply[2]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

export function writeRules({ paths }: User, rules: object[]) {
  mkdirSync(paths.home, { recursive: true });
  writeFileSync(paths.config, stringify({ rules }));
}

export async function rulesApp(rules: object[], { user = newUser(), ...options } = {}) {
  writeRules(user, rules);
  const app = await contextApp({ user, ...options });
  const { store, problems } = app.parts;
  /** Lets timers that are due run, without moving the clock, until something holds. */
  const runUntil = (check: () => unknown) => until(() => app.clock.advance(0).then(check), String(check));
  const hasWork = () =>
    store.sql.all('SELECT rule FROM rule_jobs WHERE due_at <= ?', app.clock.now()).some(({ rule }) => !isPaused(rule));
  const isPaused = (rule: string) => {
    const problem = problems.all().find(({ key }) => key === `rule:${rule}`);
    const [, amount, unit] = /tries again after (\d+)([smh])/.exec(problem?.message ?? '') ?? [];
    return problem && app.clock.now() < problem.at + amount * { s: 1000, m: 60_000, h: 3_600_000 }[unit];
  };
  return {
    ...app,
    runUntil,
    problems: () => problems.all().map(({ message }) => message),
    /** Moves the clock, and waits until every webhook that is due by then has been tried. */
    async settle(ms = 0) {
      await app.clock.advance(ms);
      await runUntil(() => !hasWork());
    },
  };
}

export const ASK = { tool_name: 'Bash', tool_input: { command: 'npm publish' } };
