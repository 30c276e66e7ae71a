// Turns as the API gives them.

import { type Static, Type } from 'typebox';
import { nullable } from '../lib/schema.ts';
import { CallOutcomeSchema, CallSchema, TurnOutcomeSchema, UNNAMED_TOOL } from './facts.ts';
import type { Step, SubagentRun, Turn } from './story.ts';

const StepSchema = Type.Cyclic(
  {
    Step: Type.Union([
      Type.Object({ kind: Type.Literal('text'), text: Type.String() }),
      Type.Object({
        kind: Type.Literal('call'),
        tool: Type.String(),
        category: CallSchema.properties.category,
        outcome: nullable(CallOutcomeSchema),
        steps: Type.Optional(Type.Array(Type.Ref('Step'))),
      }),
    ]),
  },
  'Step',
);

export const TurnSchema = Type.Object({
  prompt: Type.Union([Type.String(), Type.Null()], {
    description: 'With whatever was typed during the turn and taken into it.',
  }),
  author: Type.Enum(['user', 'system']),
  outcome: nullable(TurnOutcomeSchema),
  steps: Type.Array(StepSchema),
});

type StepJson = Static<typeof StepSchema>;

export function turnJson({ prompt, notification, author, outcome, steps }: Turn): Static<typeof TurnSchema> {
  const typed = steps.flatMap((step) => (step.kind === 'queued' ? step.text : []));
  const words = [prompt ?? notification, ...typed].filter(Boolean).join('\n\n');
  return { prompt: words || null, author, outcome, steps: steps.flatMap(stepJson) };
}

function stepJson(step: Step): StepJson[] {
  if (step.kind === 'text' || step.kind === 'reply') return [{ kind: 'text', text: step.text }];
  // The call that started it is not in the log, as for a skill that runs on its own.
  if (step.kind === 'subagent')
    return [
      { kind: 'call', tool: step.type ?? UNNAMED_TOOL, category: 'delegate', outcome: null, steps: stepsIn(step) },
    ];
  if (step.kind !== 'call') return [];
  const { tool, category, outcome, subagent } = step;
  return [{ kind: 'call', tool, category, outcome, ...(subagent && { steps: stepsIn(subagent) }) }];
}

const stepsIn = ({ steps, report }: SubagentRun): StepJson[] => [
  ...steps.flatMap(stepJson),
  ...(report ? [{ kind: 'text', text: report } as const] : []),
];
