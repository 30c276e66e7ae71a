import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa, execaSync } from 'execa';
import { onTestFinished } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import { shellQuote } from '../../src/lib/shell.ts';
import type { User } from './user.ts';
import { until } from './wait.ts';

const CLAUDE_BINARIES = {
  '2.1.358': shippedFile('test/clis/node_modules/@anthropic-ai/claude-code/bin/claude.exe'),
  '2.1.50': shippedFile('test/clis/node_modules/claude-code-2.1.50/cli.js'),
};

const API_KEY = 'sk-ant-not-a-key-only-the-scripted-model-sees-it';

// A dialog ignores keys for a moment after it appears.
const DEAF_MS = 600;
// A second press must not follow a first that is only slow, since it would land on whatever comes next.
const REPEAT_MS = 8000;

interface Options {
  version?: keyof typeof CLAUDE_BINARIES;
  env?: Record<string, string>;
}

/**
 * Installs the real Claude Code for a throw-away user: `claude` on their PATH, a trusted project, no first-run dialogs,
 * and a tmux server of their own. Call it before starting Headspace, which reads the same PATH.
 */
export function claudeCode(user: User, model: { url: string }, { version = '2.1.358', env: extra }: Options = {}) {
  const project = join(user.home, 'shop');
  const bin = join(user.root, 'bin', 'claude');
  for (const folder of [project, join(user.root, 'bin')]) mkdirSync(folder, { recursive: true });
  symlinkSync(CLAUDE_BINARIES[version], bin);
  user.env.PATH = `${join(user.root, 'bin')}:${user.env.PATH}`;
  const firstRun = {
    hasCompletedOnboarding: true,
    theme: 'dark',
    customApiKeyResponses: { approved: [API_KEY.slice(-20)], rejected: [] },
    projects: { [project]: { hasTrustDialogAccepted: true } },
  };
  writeFileSync(join(user.home, '.claude.json'), JSON.stringify(firstRun));

  const env = {
    ...user.env,
    TERM: 'xterm-256color',
    SHELL: '/bin/bash',
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: API_KEY,
    // Whatever else the CLI would fetch ends at the scripted model, which tunnels nothing.
    HTTPS_PROXY: model.url,
    HTTP_PROXY: model.url,
    NO_PROXY: '127.0.0.1',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
    DISABLE_AUTOUPDATER: '1',
    ...extra,
  };
  const tmux = (...args: string[]) =>
    execaSync('tmux', ['-S', join(user.root, 'tmux.sock'), ...args], { env, extendEnv: false }).stdout;
  const run = (args: string[]) =>
    execa(bin, args, { cwd: project, env, extendEnv: false, stdin: 'ignore', reject: false });
  let opened = false;
  onTestFinished(() => {
    if (opened) closePanes(tmux);
  });

  return {
    project,
    bin,
    env,
    tmux,
    run,
    print: (args: string[]) => run(['-p', ...args]),
    /** A session under Claude Code's own supervisor, which is ended with the test. */
    async background(args = ['--permission-mode', 'default']) {
      onTestFinished(() => run(['daemon', 'stop', '--any']).then(() => {}));
      return run(['--bg', ...args]);
    },
    /** A session as an editor runs it. It lasts until its stdin is closed. */
    embedded() {
      const args = ['-p', '--verbose', '--input-format', 'stream-json', '--output-format', 'stream-json'];
      const child = execa(bin, args, { cwd: project, env, extendEnv: false, reject: false });
      onTestFinished(async () => {
        child.kill('SIGKILL');
        await child;
      });
      return { stdin: child.stdin, exited: child.then(({ exitCode }) => exitCode) };
    },
    /** An interactive session in a new pane, ready for a prompt. `inShell` has a shell start it, with these variables. */
    async open(args = ['--permission-mode', 'default'], { inShell, under = [] } = {}) {
      const command = inShell ? ['bash', '--norc'] : [...under, bin, ...args];
      // The server outlives its last pane, so that a test can still look at it.
      const start = 'start-server ; set-option -s exit-empty off ; new-session -d -x 140 -y 45'.split(' ');
      const [pane, pid] = tmux(...start, '-c', project, '-P', '-F', '#{pane_id} #{pane_pid}', ...command).split(' ');
      opened = true;
      const terminal = terminalOf(tmux, pane);
      if (inShell) terminal.keys(`${inShell} claude ${args.map(shellQuote).join(' ')}`, 'Enter');
      await terminal.see(/❯|^> /m, 90_000);
      return { pane, pid: Number(pid), ...terminal };
    },
  };
}

/** A CLI that is only hung up on goes on writing to the home that is about to be removed. */
export function closePanes(tmux) {
  const panes = tmux('list-sessions') ? tmux('list-panes', '-a', '-F', '#{pane_dead} #{pane_pid}').split('\n') : [];
  for (const [dead, pid] of panes.map((pane) => pane.split(' '))) {
    if (dead !== '0') continue;
    // A shell's job has a process group of its own.
    const foreground = execaSync('ps', ['-o', 'tpgid=', '-p', pid], { reject: false }).stdout.trim();
    execaSync('kill', ['-9', pid, ...(Number(foreground) > 1 ? [foreground] : [])], { reject: false });
  }
  tmux('kill-server');
}

export function terminalOf(tmux, pane: string) {
  const screen = () => tmux('capture-pane', '-p', '-t', pane);
  const keys = (...names: string[]) => tmux('send-keys', '-t', pane, ...names);
  const see = (pattern: RegExp, ms?: number) =>
    until(() => pattern.test(screen()), String(pattern), ms).catch((error) => {
      throw new Error(`${error.message} on this screen:\n${screen()}`);
    });
  const echoes = (text: string) => screen().split(text.slice(-20)).length;
  /** Types a line and submits it. Text and Enter that arrive together would be taken for a paste. */
  async function type(text: string) {
    const before = echoes(text);
    keys('-l', text);
    await until(() => echoes(text) > before, `the echo of "${text}"`);
    keys('Enter');
  }
  /** Presses a key in a dialog, until the screen shows `effect`, or by default until the dialog has gone. */
  async function answer(dialog: RegExp, key: string, effect?: RegExp) {
    await see(dialog);
    await sleep(DEAF_MS);
    // One capture can fall in the middle of a redraw.
    const isTaken = () => (effect ? effect.test(screen()) : !dialog.test(screen()) && !dialog.test(screen()));
    await until(() => {
      keys(key);
      return until(isTaken, '', REPEAT_MS).catch(() => false);
    }, `${dialog} to take ${key}`);
  }
  return { screen, keys, see, type, answer };
}
