// headspace service install, and uninstall.

import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { commandLine } from '../../config/command-line.ts';
import { type Environment, folderFrom, pathsFor, shippedFile } from '../../config/paths.ts';
import { UserError } from '../../lib/errors.ts';
import { writeAtomically } from '../../lib/files.ts';
import { shellWord } from '../../lib/shell.ts';
import { oneLine } from '../../lib/text.ts';
import { askServer } from '../client.ts';
import { launchdAgent, type ServiceFile, type Step, systemdUnit } from './files.ts';

interface Options {
  dryRun?: boolean;
  env?: Environment;
  platform?: string;
  say?: (line: string) => void;
}

// The file can be read by others, so it gets no key. Settings belong in config.yaml.
const PASSED_ON = ['PATH', 'SHELL', 'LANG', 'TMUX_TMPDIR', 'CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'GEMINI_CLI_HOME'];

function serviceFile(env: Environment, platform: string): ServiceFile {
  const { home } = pathsFor(env);
  const log = join(home, 'server.log');
  const variables = PASSED_ON.flatMap((name) => (env[name] ? [[name, env[name]]] : []));
  const program = {
    command: [process.execPath, shippedFile('bin/headspace.js'), 'serve', '--log-file', log],
    env: { ...Object.fromEntries(variables), HEADSPACE_HOME: home },
  };
  if (platform === 'linux') return systemdUnit(program, folderFrom(env, 'XDG_CONFIG_HOME', '.config'));
  if (platform === 'darwin') return launchdAgent(program, env.HOME || homedir(), log, process.getuid?.() ?? 0);
  throw new UserError(`There is no service for ${platform}, only for systemd and launchd.`);
}

const lineOf = ({ command }: Step): string => command.map(shellWord).join(' ');

async function runSteps(steps: Step[], env: Environment, remedy: string): Promise<void> {
  for (const step of steps) {
    const [program = '', ...args] = step.command;
    const { failed, all, code } = await execa(program, args, {
      env,
      extendEnv: false,
      all: true,
      reject: false,
      timeout: 60_000,
    });
    const cause = code === 'ENOENT' ? `${program} is not on the PATH` : oneLine(all ?? '', 400);
    if (failed && !step.mayFail) throw new UserError(`"${lineOf(step)}" failed: ${cause}\n${remedy}`);
  }
}

export async function installService({
  dryRun,
  env = process.env,
  platform = process.platform,
  say = console.log,
}: Options): Promise<void> {
  const { path, text, install } = serviceFile(env, platform);
  const paths = pathsFor(env);
  if (dryRun) return say(`Would write ${path}:\n\n${text}\nWould run:\n${install.map(lineOf).join('\n')}`);
  if (!existsSync(path) && (await askServer(paths, 'GET', '/health').catch(() => undefined)))
    throw new UserError(
      `Headspace is running, so the service could not start. End it with "${commandLine('stop')}" first.`,
    );
  mkdirSync(paths.home, { recursive: true, mode: 0o700 });
  writeAtomically(path, text, 0o644);
  say(`Wrote ${path}.`);
  await runSteps(
    install,
    env,
    `The file stays. Without a service manager, use "${commandLine('install-hooks --autostart')}".`,
  );
  say(
    `Headspace now starts at login. Sign in with "${commandLine('open')}". Run this again after you move or upgrade Node.`,
  );
}

export async function uninstallService({
  dryRun,
  env = process.env,
  platform = process.platform,
  say = console.log,
}: Options): Promise<void> {
  const { path, uninstall, afterwards } = serviceFile(env, platform);
  if (!existsSync(path)) return say(`There is no service: ${path} does not exist.`);
  if (dryRun) return say(`Would remove ${path}, and run:\n${[...uninstall, ...afterwards].map(lineOf).join('\n')}`);
  try {
    await runSteps(
      uninstall,
      env,
      `${path} was removed all the same. If Headspace still runs, end it with "${commandLine('stop')}".`,
    );
  } finally {
    rmSync(path);
  }
  await runSteps(afterwards, env, `${path} was removed.`);
  say(`Stopped the service, and removed ${path}. The sessions that it started go on.`);
}
