import { type Static, type TObject, type TProperties, Type } from 'typebox';
import { RuleSchema } from './rules.ts';

// Each description completes "expected …" in an error message.

const section = <Fields extends TProperties>(fields: Fields): TObject<Fields> =>
  Type.Object(fields, { additionalProperties: false, description: 'a section of settings' });

const flag = Type.Boolean({ description: 'true or false' });
const seconds = Type.Number({ exclusiveMinimum: 0, description: 'a number of seconds above 0' });
const percent = Type.Number({ minimum: 1, maximum: 100, description: 'a percentage from 1 to 100' });
const positive = Type.Number({ exclusiveMinimum: 0, description: 'a number above 0' });
const dollars = Type.Number({ minimum: 0, description: 'US dollars per million tokens' });
const hostName = Type.String({ pattern: '^[\\w.:\\[\\]-]+$', description: 'a host name or an IP address' });
const optionalText = (pattern: string, description: string): Type.TUnion<[Type.TString, Type.TNull]> =>
  Type.Union([Type.String({ pattern }), Type.Null()], { description });

const BROKERS = '(nats|tls)://[^\\s/,]+/?(,(nats|tls)://[^\\s/,]+/?)*';
const credentials = optionalText('^/', 'the full path of a .creds file');

export const isBrokerUrl = (url: string): boolean => /^(nats|tls):/.test(url);

const PriceSchema = Type.Object(
  { input: dollars, output: dollars, cache_read: dollars, cache_write: dollars },
  { additionalProperties: false, description: 'prices for input, output, cache_read and cache_write' },
);

export const ConfigSchema = section({
  server: section({
    host: hostName,
    port: Type.Integer({ minimum: 0, maximum: 65535, description: 'a port number from 0 to 65535' }),
    machine: optionalText('^.{1,100}$', 'a name of up to 100 characters'),
    public_url: optionalText(
      '^https?://[^\\s/?#@\\\\]+/?$',
      'an http:// or https:// address with no path, such as https://laptop.example.ts.net',
    ),
    allowed_hosts: Type.Array(hostName, { description: 'a list of host names' }),
    require_token: flag,
    ingest_listen: optionalText(
      '^\\S+:(\\d{1,4}|[1-5]\\d{4}|6[0-4]\\d{3}|65[0-4]\\d\\d|655[0-2]\\d|6553[0-5])$',
      'host:port, such as 127.0.0.1:5056',
    ),
    log_level: Type.Enum(['trace', 'debug', 'info', 'warn', 'error', 'silent'], {
      description: 'trace, debug, info, warn, error or silent',
    }),
    recent_events: Type.Integer({ minimum: 0, maximum: 1000, description: 'a whole number from 0 to 1000' }),
  }),
  hooks: section({
    enabled: flag,
    polling_interval_with_hooks: seconds,
    polling_interval_fallback: seconds,
    fallback_timeout: seconds,
    session_timeout: seconds,
    hold_requests: flag,
    mod: flag,
  }),
  context: section({
    guardian: flag,
    yellow: percent,
    orange: percent,
    red: percent,
    snapshot_interval: seconds,
    brief: flag,
    brief_budget: Type.Integer({ minimum: 500, maximum: 9999, description: 'a number of characters from 500 to 9999' }),
    collision_window: seconds,
  }),
  launch: section({ allow_bypass: flag }),
  push: section({
    after: Type.Number({ minimum: 0, maximum: 604_800, description: 'a number of seconds, up to a week' }),
  }),
  usage: section({
    prices: Type.Record(Type.String(), PriceSchema, { description: 'prices by model name' }),
  }),
  history: section({ max_age_days: positive, max_size_mb: positive }),
  relay: section({
    url: optionalText(`^(https?://[^\\s/]+\\S*|${BROKERS})$`, 'an http://, https://, nats:// or tls:// address'),
    token: optionalText('^\\S+$', "the hub's ingest token, or the broker's token"),
    credentials,
    allow_control: flag,
  }),
  fleet: section({
    url: optionalText(`^${BROKERS}$`, 'a nats:// or tls:// address'),
    token: optionalText('^\\S+$', "the broker's token"),
    credentials,
    machines: Type.Array(Type.String({ pattern: '^[^*]+\\*?$', description: 'a name, which may end in *' }), {
      description: 'a list of names',
    }),
  }),
  rules: Type.Array(RuleSchema, { description: 'a list of rules' }),
});

export type Config = Static<typeof ConfigSchema>;
export type Price = Static<typeof PriceSchema>;
