import { mkdirSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { UserError } from '../../src/lib/errors.ts';
import { newUser } from '../support/user.ts';

function load(file?: string | Buffer, env = {}, flags = {}) {
  const { paths } = newUser();
  mkdirSync(paths.home);
  if (file !== undefined) writeFileSync(paths.config, file);
  return loadConfig(paths, env, [], flags);
}

/** The message for the user, with the file's folder left out. */
function refusal(...given: Parameters<typeof load>) {
  try {
    load(...given);
  } catch (error) {
    expect(error).toBeInstanceOf(UserError);
    return error.message.replace(/\S+\/\.headspace\//, '');
  }
  throw new Error('The settings were accepted');
}

test('with nothing set, the defaults are those of the public contract', () => {
  expect(load()).toMatchObject({
    server: { host: '127.0.0.1', port: 5055, allowed_hosts: [], require_token: false, ingest_listen: null },
    hooks: {
      enabled: true,
      polling_interval_with_hooks: 60,
      polling_interval_fallback: 2,
      fallback_timeout: 300,
      session_timeout: 43200,
      hold_requests: true,
    },
    relay: { url: null, token: null, allow_control: false },
  });
});

test('a flag beats the environment, which beats the file, and each changes only its own key', () => {
  const file = 'server: { port: 1, machine: desk }';
  const env = { HEADSPACE_SERVER_PORT: '2' };

  expect(load(file).server.port).toBe(1);
  expect(load(file, { HEADSPACE_SERVER_PORT: '' }).server.port).toBe(1);
  expect(load(file, env).server.port).toBe(2);
  expect(load(file, env, { port: '3' }).server).toEqual({ ...load().server, port: 3, machine: 'desk' });
});

test.each([
  ['server', 'machine', '1234', '1234'],
  ['server', 'allowed_hosts', 'a.example, b.example', ['a.example', 'b.example']],
  ['server', 'allowed_hosts', '["a.example"]', ['a.example']],
  ['server', 'ingest_listen', '[::1]:5056', '[::1]:5056'],
  ['server', 'ingest_listen', 'null', null],
  ['hooks', 'enabled', 'FALSE', false],
  ['hooks', 'polling_interval_fallback', '0.5', 0.5],
  ['relay', 'token', '0123', '0123'],
])('the variable for %s.%s reads %j as its kind of value', (section, key, text, value) => {
  expect(load(undefined, { [`HEADSPACE_${section}_${key}`.toUpperCase()]: text })[section][key]).toEqual(value);
});

describe('a bad value is refused with its key, what was expected and where it came from', () => {
  const keys = Object.entries(loadConfig({ config: '' }, {}, [])).flatMap(([section, fields]) =>
    Object.keys(fields).map((key) => [section, key]),
  );

  test.each(keys)('%s.%s', (section, key) => {
    expect(refusal(`${section}: { ${key}: -1 }`)).toMatch(
      new RegExp(`^Bad setting ${section}\\.${key}: expected (?!undefined).{8,}, got -1 \\(from config\\.yaml\\)$`),
    );
  });

  test.each([
    ['server: { port: "80" }', 'server.port: expected a port number from 0 to 65535, got "80"'],
    ['server: { port: 65536 }', 'server.port: expected a port number'],
    ['server: { prot: 80 }', 'server.prot: unknown key, expected one of host, port,'],
    ['port: 80', 'port: unknown key, expected one of server, hooks,'],
    ['server: 80', 'server: expected a section of settings, got 80'],
    ['server: { allowed_hosts: [a, "http://b/"] }', 'server.allowed_hosts.1: expected a host name'],
    ['server: { ingest_listen: "5056" }', 'server.ingest_listen: expected host:port'],
    ['hooks: { enabled: no }', 'hooks.enabled: expected true or false, got "no"'],
    ['hooks: { fallback_timeout: 5m }', 'hooks.fallback_timeout: expected a number of seconds'],
    ['hooks: { fallback_timeout: .inf }', 'hooks.fallback_timeout: expected a number of seconds'],
    [
      'context: { yellow: 90 }',
      'context: expected context.yellow, context.orange and context.red in rising order, got 90, 70 and 80',
    ],
    ['relay: { url: "http://hub" }', "relay.token: expected the hub's ingest token"],
    ['relay: { url: "http://hub:port", token: t }', 'relay.url: expected an address with a valid host and port'],
    ['relay: { url: "http://hub", token: “t” }', "relay.token: expected the hub's ingest token, which has only ASCII"],
    ['usage: { prices: { opus: { input: 1 } } }', 'usage.prices.opus.output: expected US dollars'],
    ['__proto__: { port: 1 }', '__proto__: unknown key'],
    ['constructor:', 'constructor: unknown key'],
  ])('%s', (file, message) => {
    expect(refusal(file)).toContain(`Bad setting ${message}`);
    expect(refusal(file)).toMatch(/\(from config\.yaml\)$/);
  });

  test('of several sources, the one that gave the value is named', () => {
    const [file, env] = ['server: { port: 1 }', { HEADSPACE_SERVER_PORT: 'http' }];
    expect(refusal(file, env)).toMatch(/got "http" \(from HEADSPACE_SERVER_PORT\)$/);
    expect(refusal(file, env, { port: '8o' })).toMatch(/got "8o" \(from --port\)$/);
    expect(refusal(file, {}, { host: 'my host' })).toMatch(/server\.host: .* \(from --host\)$/);
    expect(refusal('server: { port: x }', { HEADSPACE_SERVER_HOST: '::1' })).toMatch(/\(from config\.yaml\)$/);
  });

  test('of settings that conflict, one that takes part is named', () => {
    expect(refusal('context: { yellow: 90 }', { HEADSPACE_CONTEXT_BRIEF: 'false' })).toMatch(/\(from config\.yaml\)$/);
    expect(refusal('relay: { url: "http://hub" }', { HEADSPACE_RELAY_ALLOW_CONTROL: 'true' })).toMatch(
      /\(from config\.yaml\)$/,
    );
  });
});

describe('config.yaml', () => {
  const TEXT = '# Mine\nserver:\n  machine: Büro\n  port: 6001\n';
  const utf16 = Buffer.from(`\ufeff${TEXT.replaceAll('\n', '\r\n')}`, 'utf16le');

  test.each([
    ['a byte order mark', `\ufeff${TEXT}`],
    ['CRLF', TEXT.replaceAll('\n', '\r\n')],
    ['CR', TEXT.replaceAll('\n', '\r')],
    ['UTF-16, as from PowerShell', utf16],
    ['big-endian UTF-16', Buffer.from(utf16).swap16()],
    ['document markers and no last newline', `---\n${TEXT}...`],
    ['a heading whose lines are commented out', `${TEXT}hooks:\n  # enabled: false\nrules:\n`],
    ['JSON', '{"server": {"machine": "Büro", "port": 6001}}'],
  ])('is read with %s', (_form, file) => {
    expect(load(file)).toEqual(load(TEXT));
    expect(load(file).server).toMatchObject({ machine: 'Büro', port: 6001 });
  });

  test.each(['', '\ufeff', '# Nothing yet\n'])('with only %j changes nothing', (file) => {
    expect(load(file)).toEqual(load());
  });

  test.each([
    ['tabs', 'server:\n\tport: 1', /Tabs are not allowed as indentation at line 2/],
    ['a key given twice', 'server:\n  port: 1\n  port: 2', /unique at line 3/],
    ['an open quote', 'server:\n  machine: "desk', /Missing closing "quote at line 2/],
    ['a list at the top', '- port: 1', /expected sections such as "server:", got an array/],
    ['a legacy encoding', Buffer.from(TEXT, 'latin1'), /not valid for encoding utf-8/],
  ])('with %s is refused with the cause', (_form, file, cause) => {
    expect(refusal(file)).toMatch(/^Cannot read config\.yaml: /);
    expect(refusal(file)).toMatch(cause);
  });
});
