import { Type } from 'typebox';

export const RuleSchema = Type.Object({}, { description: 'a rule' });
