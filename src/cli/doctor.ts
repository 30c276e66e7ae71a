import { join } from 'node:path';
import { loadConfig } from '../config/load.ts';
import { checkOutbox, checkRoundTrip, checkServer, type ServerReport } from '../doctor/delivery.ts';
import { type Finding, failure, hasFailed, ok, warning } from '../doctor/finding.ts';
import { checkCurl, checkHandlers, checkScript, checkVersion } from '../doctor/installation.ts';
import { checkSettings } from '../doctor/settings.ts';
import { messageOf } from '../errors.ts';
import { claudeVersion } from '../install/claude-version.ts';
import { installedScript } from '../install/script.ts';
import { readSettings } from '../install/settings-file.ts';
import { type Environment, type Paths, pathsFor } from '../paths.ts';
import { askServer, NoServerError } from './client.ts';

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
  const [version, curl, server] = await Promise.all([claudeVersion(env), checkCurl(env), askAbout(paths)]);
  let settings = '';
  const hooks = [
    ...attempt('Mend the file. Until then Claude Code may skip it, hooks and all.', () => {
      settings = readSettings(paths) ?? '';
      return [...checkSettings(paths, settings, version, project), checkHandlers(paths, settings, version)];
    }),
    ...attempt('Remove it, and run "headspace install-hooks".', () => [checkScript(paths)]),
    curl,
  ];
  const serving = 'level' in server ? [server] : checkServer(server);
  const serverRuns = !('level' in server);
  return [
    checkVersion(version),
    ...hooks,
    ...attempt('Mend the setting. Until then the server does not start.', () => {
      loadConfig(paths, env);
      return [ok("Headspace's own settings are valid")];
    }),
    ...(env.HEADSPACE_URL
      ? [warning('HEADSPACE_URL is set, so sessions started here report there', 'Unset it to use the server here.')]
      : []),
    ...serving,
    checkOutbox(paths, serverRuns, Date.now()),
    // With a link of the chain known to be broken, its failure would say nothing new.
    ...(serverRuns && !hasFailed([...hooks, ...serving]) ? [await checkRoundTrip(settings, env)] : []),
  ];
}

function attempt(remedy: string, check: () => Finding[]): Finding[] {
  try {
    return check();
  } catch (error) {
    return [failure(messageOf(error), remedy)];
  }
}

async function askAbout(paths: Paths): Promise<ServerReport | Finding> {
  try {
    const health = await askServer<Pick<ServerReport, 'version' | 'url'>>(paths, 'GET', '/health');
    const status = await askServer<Pick<ServerReport, 'enabled' | 'problems'>>(paths, 'GET', '/hook/status');
    return { ...health, ...status };
  } catch (error) {
    if (!(error instanceof NoServerError))
      return failure(messageOf(error), 'Run "headspace stop", and start it again.');
    const log = installedScript(paths)?.autostart
      ? ` If autostart fails, ${join(paths.home, 'server.log')} says why.`
      : '';
    return failure('The server is not running', `Start it with "headspace serve".${log}`);
  }
}
