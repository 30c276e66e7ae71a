import type { FastifyRequest } from 'fastify';
import fp from 'fastify-plugin';
import type { TSchema } from 'typebox';
import { objectOf } from '../../lib/json.ts';
import { parseBody } from '../../lib/json-body.ts';
import { checkerFor } from '../../lib/validate.ts';

/** Bodies are JSON, and each part of a request is checked against its route's schema. */
export const validation = fp(async (http) => {
  http.removeAllContentTypeParsers();
  http.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_request: FastifyRequest, body: Buffer) =>
    parseBody(body.toString()),
  );
  http.setValidatorCompiler<TSchema>(({ schema, httpPart = 'body' }) => validatorFor(schema, httpPart));
  // Response schemas describe replies for OpenAPI and the compiler; they strip nothing.
  http.setSerializerCompiler(() => JSON.stringify);
});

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
