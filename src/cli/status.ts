import { requestSubject } from '../adapters/claude/hooks/request-facts.ts';
import { pathsFor } from '../config/paths.ts';
import { sanitize } from '../lib/sanitize.ts';
import type { SessionJson } from '../state/view-schema.ts';
import { askServer } from './client.ts';
import { boardJson, boardText } from './status-board.ts';

export async function status({ json }: { json?: boolean }): Promise<void> {
  const { env, stdout } = process;
  const { agents } = await askServer<{ agents: SessionJson[] }>(pathsFor(env), 'GET', '/api/agents');
  // A server of the first release, still running after an upgrade, gives no `summary`.
  for (const request of json ? [] : agents.flatMap(({ requests }) => requests))
    request.summary ??= requestSubject(sanitize(request.tool_input));
  const screen = { columns: (stdout.isTTY && stdout.columns) || Infinity, colour: stdout.isTTY && stdout.hasColors() };
  console.log(json ? boardJson(agents) : boardText(agents, Date.now(), screen));
}
