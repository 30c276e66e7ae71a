// What systemd and launchd are told.

import { join } from 'node:path';

export interface Program {
  command: string[];
  env: Record<string, string>;
}

export interface ServiceFile {
  path: string;
  text: string;
  /** The commands that put it to work, of which those marked may fail; and those that take it out again. */
  install: Step[];
  uninstall: Step[];
  /** To run once the file has gone. */
  afterwards: Step[];
}

export interface Step {
  command: string[];
  mayFail?: boolean;
}

const LABEL = 'dev.headspace.server';
const UNIT = 'headspace.service';

/** systemd expands % in any value, and $ in a command. */
const unitWord = (word: string): string =>
  `"${word.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n').replaceAll('%', '%%')}"`;

export function systemdUnit({ command, env }: Program, configHome: string): ServiceFile {
  const systemctl = (...args: string[]): Step => ({ command: ['systemctl', '--user', ...args] });
  // systemd takes no quote or backslash in the program's own path, which env then finds.
  const words = ['/usr/bin/env', ...command].map((word) => unitWord(word).replaceAll('$', () => '$$'));
  const text = `[Unit]
Description=Headspace, the dashboard for coding agents

[Service]
ExecStart=${words.join(' ')}
${Object.entries(env)
  .map(([name, value]) => `Environment=${unitWord(`${name}=${value}`)}`)
  .join('\n')}
Restart=on-failure
RestartSec=5
# The sessions that it has started go on when it stops.
KillMode=process
# It prints a sign-in link, which belongs in no journal.
StandardOutput=null
StandardError=journal

[Install]
WantedBy=default.target
`;
  return {
    path: join(configHome, 'systemd/user', UNIT),
    text,
    install: [systemctl('daemon-reload'), systemctl('enable', UNIT), systemctl('restart', UNIT)],
    uninstall: [systemctl('disable', '--now', UNIT)],
    afterwards: [systemctl('daemon-reload')],
  };
}

const xml = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

export function launchdAgent({ command, env }: Program, home: string, errorLog: string, uid: number): ServiceFile {
  const path = join(home, 'Library/LaunchAgents', `${LABEL}.plist`);
  const unload: Step = { command: ['launchctl', 'bootout', `gui/${uid}/${LABEL}`], mayFail: true };
  const text = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>${LABEL}</string>
  <key>ProgramArguments</key>
  <array>
${command.map((word) => `    <string>${xml(word)}</string>`).join('\n')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
${Object.entries(env)
  .map(([name, value]) => `    <key>${xml(name)}</key><string>${xml(value)}</string>`)
  .join('\n')}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <!-- The sessions that it has started go on when it stops, and are not throttled as background work. -->
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardErrorPath</key><string>${xml(errorLog)}</string>
</dict>
</plist>
`;
  return {
    path,
    text,
    install: [unload, { command: ['launchctl', 'bootstrap', `gui/${uid}`, path] }],
    uninstall: [unload],
    afterwards: [],
  };
}
