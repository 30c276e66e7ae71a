import type { FastifyRequest, FastifyServerOptions } from 'fastify';
import fp from 'fastify-plugin';
import type { TSchema } from 'typebox';
import { objectOf } from '../../lib/json.ts';
import { parseBody } from '../../lib/json-body.ts';
import { checkerFor } from '../../lib/validate.ts';

type ValidatorFactory = NonNullable<
  NonNullable<FastifyServerOptions['schemaController']>['compilersFactory']
>['buildValidator'];

/** Bodies are JSON. */
export const validation = fp(async (http) => {
  http.removeAllContentTypeParsers();
  http.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_request: FastifyRequest, body: Buffer) =>
    parseBody(body.toString()),
  );
});

/** With both of these given, Fastify loads neither of its own. */
export const compilersFactory = {
  buildValidator: (() =>
    ({ schema, httpPart = 'body' }: { schema: TSchema; httpPart?: string }) =>
      validatorFor(schema, httpPart)) as unknown as ValidatorFactory,
  // Response schemas describe replies for OpenAPI and the compiler; they strip nothing.
  buildSerializer: () => () => JSON.stringify,
};

/** A body is taken as it is. In a URL everything is text, so numbers are read there, and an empty field is no field. */
function validatorFor(schema: TSchema, part: string): (given: unknown) => { value?: unknown; error?: Error } {
  const check = checkerFor(schema, part);
  const properties = objectOf(objectOf(schema).properties);
  const read = ([key, value]: [string, unknown]): [string, unknown][] => {
    const isNumber = objectOf(properties[key]).type === 'integer' && /^-?\d+$/.test(String(value));
    return value === '' ? [] : [[key, isNumber ? Number(value) : value]];
  };
  return (given) => {
    const value = part === 'body' ? given : Object.fromEntries(Object.entries(objectOf(given)).flatMap(read));
    const error = check(value);
    return error ? { error } : { value };
  };
}
