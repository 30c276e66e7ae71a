import { join } from 'node:path';
import type { Adapter, HookSetup } from '../../adapters/adapter.ts';
import { attempt, type Finding, failure, hasFailed, ok, warning } from '../../adapters/finding.ts';
import { adaptersFor } from '../../adapters/list.ts';
import { commandLine } from '../../config/command-line.ts';
import { loadConfig } from '../../config/load.ts';
import { type Environment, type Paths, pathsFor } from '../../config/paths.ts';
import type { Config } from '../../config/schema.ts';
import { messageOf } from '../../lib/errors.ts';
import { askServer, NoServerError } from '../client.ts';
import { checkCurl, checkOutbox, checkRoundTrip, checkServer, type ServerReport } from './delivery.ts';
import { checkPublicUrl } from './public-url.ts';

const MARKS = { ok: '✓', warning: '!', failure: '✗' };

export async function doctor(): Promise<void> {
  const findings = await examine(process.env, process.cwd());
  for (const finding of findings) {
    console.log(`${MARKS[finding.level]} ${finding.text}`);
    if (finding.level !== 'ok') console.log(`    ${finding.remedy}`);
  }
  if (hasFailed(findings)) process.exitCode = 1;
}

export async function examine(env: Environment, project: string): Promise<Finding[]> {
  const paths = pathsFor(env);
  const adapters = adaptersFor(env);
  let config: Config | undefined;
  const settings = attempt('Fix the setting. Until then the server does not start.', () => {
    config = loadConfig(paths, env, adapters.hookNames());
    return [ok("Headspace's own settings are valid")];
  });
  const present = adapters.all.filter(({ isPresent }) => isPresent?.());
  const checkOne = async ({ hooks, check }: Adapter): ReturnType<HookSetup['check']> =>
    hooks?.setup?.check(project, { mod: config?.hooks.mod ?? true }) ?? {
      findings: (await check?.()) ?? [],
      autostart: false,
    };
  const [clis, curl, server] = await Promise.all([
    Promise.all((present.length > 0 ? present : [adapters.usual]).map(checkOne)),
    checkCurl(env),
    askAbout(paths),
  ]);
  const installed = clis.find(({ command }) => command);
  const hooks = [...clis.flatMap(({ findings }) => findings), curl];
  if ('remedy' in server && clis.some(({ autostart }) => autostart))
    server.remedy += ` If autostart fails, ${join(paths.home, 'server.log')} says why.`;
  const serving = 'level' in server ? [server] : checkServer(server);
  const serverRuns = !('level' in server);
  return [
    ...hooks,
    ...settings,
    ...(env.HEADSPACE_URL
      ? [warning('HEADSPACE_URL is set, so sessions started here report there', 'Unset it to use the server here.')]
      : []),
    ...serving,
    ...(serverRuns && config?.server.public_url ? [await checkPublicUrl(config.server.public_url)] : []),
    checkOutbox(paths, serverRuns, Date.now()),
    // With a link of the chain known to be broken, its failure would say nothing new.
    ...(serverRuns && installed?.command && !hasFailed([...hooks, ...serving])
      ? [await checkRoundTrip(installed.command, env)]
      : []),
  ];
}

async function askAbout(paths: Paths): Promise<ServerReport | Finding> {
  try {
    const health = await askServer<Pick<ServerReport, 'version' | 'url'>>(paths, 'GET', '/health');
    const status = await askServer<Pick<ServerReport, 'enabled' | 'problems'>>(paths, 'GET', '/hook/status');
    return { ...health, ...status };
  } catch (error) {
    if (!(error instanceof NoServerError))
      return failure(messageOf(error), `Run "${commandLine('stop')}", and start it again.`);
    return failure('The server is not running', `Start it with "${commandLine('serve')}".`);
  }
}
