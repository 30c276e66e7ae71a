// Run in the background by the hook script when a session starts and no server answers. It starts one, and exits.
// It is plain JavaScript with no imports of ours, because ten sessions that start together run ten of it.
import { spawn } from 'node:child_process';
import { openSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const PATIENCE_MS = 60_000;
// The server outlives the session, so it gets none of its keys, its tmux or its project's variables.
const INHERITED =
  /^(HOME|USER|LOGNAME|SHELL|PATH|LANG|LC_\w+|TZ|TMPDIR|TMUX_TMPDIR|DISPLAY|WAYLAND_DISPLAY|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR|CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME|HEADSPACE_(SERVER|HOOKS|CONTEXT|HISTORY)_\w+)$/;

// The hook script runs this from Headspace's home.
const home = process.cwd();
const claim = join(home, 'starting');

if (takeClaim()) await startServer().finally(() => rmSync(claim, { force: true }));

/** It only saves work. What allows a single server is the lock on its home. */
function takeClaim() {
  const claimedAt = statSync(claim, { throwIfNoEntry: false })?.mtimeMs;
  if (claimedAt && Math.abs(Date.now() - claimedAt) > PATIENCE_MS) rmSync(claim, { force: true });
  try {
    writeFileSync(claim, '', { flag: 'wx' });
    return true;
  } catch {
    return false;
  }
}

async function startServer() {
  const log = join(home, 'server.log');
  const command = fileURLToPath(new URL('headspace.js', import.meta.url));
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const server = spawn(process.execPath, [command, 'serve', '--log-file', log], {
    env: { ...Object.fromEntries(inherited), HEADSPACE_HOME: home },
    detached: true,
    // Its stdout has a sign-in link, which belongs in no file. Its stderr has the reason why it could not start.
    stdio: ['ignore', 'ignore', openSync(log, 'a')],
  });
  server.unref();
  const deadline = Date.now() + PATIENCE_MS;
  while (server.exitCode === null && server.signalCode === null && !isListening(server.pid) && Date.now() < deadline)
    await sleep(50);
}

/** @param {number | undefined} pid */
function isListening(pid) {
  try {
    return JSON.parse(readFileSync(join(home, 'server.json'), 'utf8')).pid === pid;
  } catch {
    return false;
  }
}
