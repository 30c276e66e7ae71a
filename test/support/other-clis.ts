// The real Codex and Gemini CLI, set up for a throw-away user so that they reach nothing but a scripted model.
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import { processes } from '../../src/lib/processes.ts';
import { terminalOf } from './claude.ts';
import { ownTmux } from './own-tmux.ts';
import type { User } from './user.ts';
import { until } from './wait.ts';

// Both take an Enter that follows text at once for a part of a paste.
const PASTE_MS = 600;

function install(user: User, name: string, model: { url: string }, files: Record<string, string>, env: object) {
  const project = join(user.home, 'shop');
  const bin = join(user.root, 'bin', name);
  for (const folder of [project, dirname(bin), join(user.root, 'tmp')]) mkdirSync(folder, { recursive: true });
  symlinkSync(shippedFile(`test/clis/node_modules/.bin/${name}`), bin);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(user.home, path)), { recursive: true, mode: 0o700 });
    writeFileSync(join(user.home, path), text);
  }
  Object.assign(user.env, env, {
    PATH: `${dirname(bin)}:${user.env.PATH}`,
    TMPDIR: join(user.root, 'tmp'),
    TERM: 'xterm-256color',
    SHELL: '/bin/bash',
    HTTPS_PROXY: model.url,
    HTTP_PROXY: model.url,
    NO_PROXY: '127.0.0.1',
  });
  // A task gets the login shell's environment, whose PATH the system's profile would reset.
  writeFileSync(join(user.home, '.bash_profile'), `PATH='${user.env.PATH}'\n`);
  const tmux = ownTmux(user);

  function inPane(pane: string) {
    const terminal = terminalOf(tmux, pane);
    async function type(text: string) {
      // Gemini CLI drops the keys that come while it redraws its input box after a start.
      await until(() => {
        terminal.keys('C-u');
        terminal.keys('-l', text);
        return terminal.see(new RegExp(text), 5000).catch(() => false);
      }, `the echo of ${text}`);
      await sleep(PASTE_MS);
      terminal.keys('Enter');
    }
    return { ...terminal, type, pane };
  }

  return {
    project,
    tmux,
    inPane,
    run: (args: string[]) =>
      execa(bin, args, { cwd: project, env: user.env, extendEnv: false, stdin: 'ignore', reject: false }),
    async open(args: string[], ready: RegExp) {
      const start = 'start-server ; set-option -s exit-empty off ; new-session -d -x 140 -y 45 -P -F'.split(' ');
      const [pane, pid] = tmux(...start, '#{pane_id} #{pane_pid}', '-c', project, 'env', bin, ...args).split(' ');
      await inPane(pane).see(ready, 90_000);
      return { ...inPane(pane), pid: Number(pid) };
    },
  };
}

export function codex(user: User, model: { url: string }) {
  const config = `
model_provider = "scripted"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
analytics = { enabled = false }
feedback = { enabled = false }
otel = { metrics_exporter = "none" }
features = { daemon_updates = false, plugins = false, apps = false }
tui = { show_tooltips = false }
model_providers.scripted = { name = "Scripted", base_url = "${model.url}/v1", wire_api = "responses", env_key = "MODEL_KEY" }
projects."${user.home}/shop".trust_level = "trusted"
`;
  const files = {
    '.codex/config.toml': config,
    // The updater would outlive the daemon.
    '.codex/app-server-daemon/settings.json': '{"updater":{"autoUpdateEnabled":false},"shutdownGraceSeconds":1}',
  };
  const pidFile = join(user.home, '.codex/app-server-daemon/daemon.pid');
  const daemonPid = () => (existsSync(pidFile) ? Number(/\d+/.exec(readFileSync(pidFile, 'utf8'))) : undefined);
  async function killDaemon() {
    const pid = daemonPid();
    if (!pid || !(await processes.originOf(pid)).args.join().includes(user.home)) return;
    process.kill(pid, 'SIGKILL');
    await until(async () => (await processes.originOf(pid)).args.length === 0, 'the daemon to end');
  }
  onTestFinished(killDaemon);
  const bus = `unix:path=${user.root}/no-bus`;
  const cli = install(user, 'codex', model, files, { MODEL_KEY: 'none', DBUS_SESSION_BUS_ADDRESS: bus });
  // Its input box is drawn before the session exists, and the line that names the folder after.
  return { ...cli, daemonPid, killDaemon, open: (args: string[] = []) => cli.open(args, / · ~\/shop/) };
}

export const GEMINI_COMMENT = '// With "auto", it asks another model first.';

export function gemini(user: User, model: { url: string }) {
  const settings = `{
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
  "privacy": { "usageStatisticsEnabled": false },
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "tools": { "useRipgrep": false },
  ${GEMINI_COMMENT}
  "model": { "name": "gemini-2.5-pro" }
}
`;
  const files = {
    '.gemini/settings.json': settings,
    '.gemini/trustedFolders.json': JSON.stringify({ [join(user.home, 'shop')]: 'TRUST_FOLDER' }),
  };
  const env = { GOOGLE_GEMINI_BASE_URL: model.url, GEMINI_API_KEY: 'none', GEMINI_FORCE_FILE_STORAGE: 'true' };
  const cli = install(user, 'gemini', model, files, env);
  return { ...cli, open: (args: string[] = []) => cli.open(args, /Type your message/) };
}
