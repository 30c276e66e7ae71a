// Shorthands for TypeBox schemas.
import { type TSchema, Type } from 'typebox';

export const nullable = <Schema extends TSchema>(schema: Schema): Type.TUnion<[Schema, Type.TNull]> =>
  Type.Union([schema, Type.Null()]);

export const AnyObject = Type.Record(Type.String(), Type.Unknown());
export const NullableText = nullable(Type.String());
export const IsoTime = Type.String({ format: 'date-time' });
