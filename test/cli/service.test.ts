import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { installService, uninstallService } from '../../src/cli/service/service.ts';
import { addProgram } from '../support/hooks.ts';
import { newUser } from '../support/user.ts';

/** The service managers are stand-ins that note what they are told, so nothing is registered. */
function setUp(platform: string, exitCode = 0) {
  const user = newUser({ name: `it's "a" <b> & 100% $HOME`, env: { ANTHROPIC_API_KEY: 'a-secret' } });
  for (const name of ['systemctl', 'launchctl'])
    addProgram(user, name, `echo "${name} $*" >> ${user.root}/calls; echo No bus; exit ${exitCode}`);
  const said = [];
  const options = { env: user.env, platform, say: (line) => said.push(line) };
  return { user, options, said, calls: () => readFileSync(join(user.root, 'calls'), 'utf8').trim().split('\n') };
}

test('the systemd unit is valid, leaves sessions running, and holds no key', async () => {
  const { user, options, said, calls } = setUp('linux');
  const unit = join(user.home, '.config/systemd/user/headspace.service');
  await installService({ ...options, dryRun: true });
  expect([existsSync(unit), existsSync(join(user.root, 'calls'))]).toEqual([false, false]);

  await installService(options);
  const text = readFileSync(unit, 'utf8');
  expect(said[0]).toContain(text);
  expect(text).toContain('\nKillMode=process\n');
  expect(text).toContain('100%% $$HOME/.headspace/server.log"');
  expect(text).not.toContain('a-secret');
  if (process.platform === 'linux') {
    const env = { ...user.env, XDG_RUNTIME_DIR: user.root };
    expect(
      (await execa('systemd-analyze', ['--user', 'verify', unit], { env, extendEnv: false, all: true })).all,
    ).not.toContain('headspace.service');
  }

  await uninstallService(options);
  expect(existsSync(unit)).toBe(false);
  const steps = [
    'daemon-reload',
    'enable headspace.service',
    'restart headspace.service',
    'disable --now headspace.service',
    'daemon-reload',
  ];
  expect(calls()).toEqual(steps.map((step) => `systemctl --user ${step}`));
});

test('the launchd agent is a property list that names this home exactly', async () => {
  const { user, options, calls } = setUp('darwin');
  const file = join(user.home, 'Library/LaunchAgents/dev.headspace.server.plist');
  await installService(options);
  const parse = 'import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], "rb"))))';
  expect(JSON.parse((await execa('python3', ['-c', parse, file])).stdout)).toMatchObject({
    ProgramArguments: [
      process.execPath,
      expect.stringMatching(/headspace\.js$/),
      'serve',
      '--log-file',
      join(user.paths.home, 'server.log'),
    ],
    EnvironmentVariables: { HEADSPACE_HOME: user.paths.home },
    RunAtLoad: true,
    AbandonProcessGroup: true,
  });
  await uninstallService(options);
  expect(calls().map((call) => call.split(' ')[1])).toEqual(['bootout', 'bootstrap', 'bootout']);
});

test('a service manager that fails is quoted', async () => {
  await expect(installService(setUp('linux', 1).options)).rejects.toThrow(
    '"systemctl --user daemon-reload" failed: No bus',
  );
});
