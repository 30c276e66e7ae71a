import { type Static, type TSchema, Type } from 'typebox';
import type { ValidationError } from '../lib/validate.ts';
import { STATES, WAITING_REASONS } from './states.ts';

// Each description completes "expected …" in an error message.

const oneOrMore = <Item extends TSchema>(
  item: Item,
  description: string,
): Type.TOptional<Type.TUnion<[Item, Type.TArray<Item>]>> =>
  Type.Optional(
    Type.Union([item, Type.Array(item, { minItems: 1 })], { description: `${description}, or a list of them` }),
  );

const name = Type.String({ minLength: 1 });
const yes = Type.Optional(Type.Literal(true, { description: 'true' }));
const closed = (description: string): Type.TObjectOptions => ({ additionalProperties: false, description });

const anyOf = (names: readonly string[]): string => `${names.slice(0, -1).join(', ')} or ${names.at(-1)}`;
const A_HOOK = `"*" or a hook's name such as PostToolUse`;

const TRIGGERS = {
  state: oneOrMore(Type.Enum(STATES), anyOf(STATES)),
  waiting_reason: oneOrMore(Type.Enum(WAITING_REASONS), anyOf(WAITING_REASONS)),
  needs_you: oneOrMore(
    Type.Union([Type.Literal(true), Type.Enum(['request', 'question', 'error'])]),
    'true, request, question or error',
  ),
  finished: yes,
  error: oneOrMore(Type.Union([Type.Literal(true), name]), "true, or an error's name such as rate_limit"),
  zone: Type.Optional(Type.Enum(['yellow', 'orange', 'red'], { description: 'yellow, orange or red' })),
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 100, description: 'a whole percentage from 1 to 100' })),
  subagent: oneOrMore(
    Type.Union([Type.Literal(true), Type.Enum(['completed', 'failed', 'interrupted'])]),
    'true, completed, failed or interrupted',
  ),
  event: oneOrMore(name, A_HOOK),
};

const WhenSchema = Type.Object(
  {
    ...TRIGGERS,
    project: oneOrMore(name, "a project's name"),
    machine: oneOrMore(name, "a machine's label"),
    tool: oneOrMore(name, "a tool's name"),
    after: Type.Optional(
      Type.Number({ minimum: 0, maximum: 604_800, description: 'a number of seconds, up to a week' }),
    ),
  },
  closed('a trigger, such as { state: waiting }'),
);

const DoSchema = Type.Object(
  {
    webhook: Type.Optional(Type.String({ description: 'an http:// or https:// address' })),
    format: Type.Optional(Type.Enum(['json', 'slack', 'ntfy'], { description: 'json, slack or ntfy' })),
    headers: Type.Optional(
      Type.Record(Type.String(), Type.String({ description: 'text' }), { description: 'values by header name' }),
    ),
    desktop: yes,
    command: Type.Optional(
      Type.Array(Type.String({ pattern: '^[^\\0]*$', description: 'text; put a number in quotes' }), {
        minItems: 1,
        description: 'a program and its arguments as a list, such as [say, done]',
      }),
    ),
    timeout: Type.Optional(Type.Number({ exclusiveMinimum: 0, maximum: 3600, description: 'seconds, up to 3600' })),
  },
  closed('an action, such as { desktop: true }'),
);

export const RuleSchema = Type.Object(
  {
    name: Type.String({ pattern: '^.{1,100}$', description: 'a name of up to 100 characters' }),
    when: WhenSchema,
    do: DoSchema,
  },
  closed('a rule with name, when and do'),
);

export type Rule = Static<typeof RuleSchema>;
export type When = Rule['when'];

const ACTIONS = ['webhook', 'desktop', 'command'];

/** What the schema cannot say: which keys go together. An address or a header may be a secret, so neither is echoed. */
export function findRuleConflict(rules: Rule[], hookNames: string[]): ValidationError | undefined {
  for (const [index, rule] of rules.entries()) {
    const unknown = [rule.when.event ?? []].flat().find((event) => event !== '*' && !hookNames.includes(event));
    if (unknown) {
      const problem = `expected ${A_HOOK}, or a list of them, got ${JSON.stringify(unknown)}`;
      return { path: ['rules', `${index}`, 'when', 'event'], problem };
    }
    const isRepeat = rules.findIndex((other) => other.name === rule.name) < index;
    const problems = {
      name: isRepeat && `expected a name that no other rule has, got "${rule.name}"`,
      when: exactlyOne(rule.when, Object.keys(TRIGGERS)) ?? problemWithFilters(rule.when),
      do: exactlyOne(rule.do, ACTIONS) ?? problemWithAction(rule.do),
    };
    for (const [key, problem] of Object.entries(problems))
      if (problem) return { path: ['rules', `${index}`, key], problem };
  }
  return undefined;
}

function exactlyOne(section: object, keys: string[]): string | undefined {
  const given = keys.filter((key) => key in section);
  return given.length === 1
    ? undefined
    : `expected exactly one of ${keys.join(', ')}, got ${given.join(' and ') || 'none'}`;
}

function problemWithFilters({ after, tool, event, subagent, limit, state, waiting_reason }: When): string | undefined {
  if (after !== undefined && (event || subagent || limit)) return 'expected "after" only with a trigger that lasts';
  const hasTool = event || waiting_reason || [state].flat().every((one) => one === 'waiting' || one === 'processing');
  return tool && !hasTool
    ? 'expected "tool" only with event, waiting_reason, or state waiting or processing'
    : undefined;
}

function problemWithAction({ webhook, format, headers, command }: Rule['do']): string | undefined {
  if (command?.[0] === '') return 'expected "command" to start with a program';
  if (webhook === undefined)
    return format || headers ? 'expected "format" and "headers" only with "webhook"' : undefined;
  const url = URL.canParse(webhook) ? new URL(webhook) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) return 'expected "webhook" to be an http:// or https:// address';
  if (url.username || url.password) return 'expected no user or password in "webhook"; send an Authorization header';
  if (format === 'ntfy' && !/\/[\w-]{1,64}$/.test(url.pathname))
    return 'expected "webhook" to end in the topic, as https://ntfy.sh/my-topic does';
  const [bad] =
    Object.entries(headers ?? {}).find(([key, value]) => !/^[\w-]+$/.test(key) || /[^ -~]/.test(value)) ?? [];
  return bad === undefined ? undefined : `expected the header "${bad}" to have a plain name and one line of ASCII`;
}
