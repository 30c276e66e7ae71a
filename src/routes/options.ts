// Route options that say who may call a route, beside the schema that describes it.
import type { FastifySchema } from 'fastify';
import type { Access } from './plugins/access.ts';

type Options = <Schema extends FastifySchema>(schema: Schema) => { config: { access: Access }; schema: Schema };

export const reads: Options = (schema) => ({ config: { access: 'read' }, schema });
export const acts: Options = (schema) => ({ config: { access: 'act' }, schema });
