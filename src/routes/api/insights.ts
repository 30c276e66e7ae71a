import { Type } from 'typebox';
import { stretchesOn } from '../../features/insights/stretches.ts';
import { HttpError } from '../../lib/errors.ts';
import { IsoTime, nullable } from '../../lib/schema.ts';
import { isoTime } from '../../lib/text.ts';
import { midnight, totalsOf } from '../../state/lane.ts';
import { dayOf } from '../../state/usage.ts';
import { MachineQuery } from '../find-session.ts';
import { reads } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';

type Deps = Pick<Parts, 'clock' | 'store' | 'tracker' | 'machines' | 'limits'>;

export const DayQuery = Type.Object({
  cli: Type.Optional(Type.String({ description: "one CLI's name" })),
  day: Type.Optional(Type.String({ format: 'date', description: 'a day as YYYY-MM-DD' })),
});

/** The midnight that begins a day in this machine's time zone, or today. */
export function startOfDay(day: string | undefined, now: number): number {
  const start = day ? new Date(`${day}T00:00`).getTime() : midnight(now);
  if (start < 0 || start > now) throw new HttpError(400, `day: expected a day from 1970 to ${dayOf(now)}`);
  return start;
}

export async function insightRoutes(http: Http, deps: Deps): Promise<void> {
  const Limit = Type.Object({
    cli: Type.String(),
    kind: Type.String({ description: 'such as five_hour or seven_day' }),
    percent_used: Type.Number(),
    resets_at: nullable(IsoTime),
  });
  const limits = reads({
    summary: 'The usage limits whose window still runs, as the latest reply told them',
    response: { 200: Type.Object({ limits: Type.Array(Limit) }) },
  });
  http.get('/api/limits', limits, () => ({
    limits: deps.limits.current().map(({ cli, kind, percent, resetsAt }) => ({
      cli,
      kind,
      percent_used: percent,
      resets_at: resetsAt === null ? null : isoTime(resetsAt),
    })),
  }));

  const figures = Type.Object({
    waits: Type.Integer(),
    waiting_seconds: Type.Number(),
    working_seconds: Type.Number(),
  });
  const options = reads({
    summary: 'How often and how long agents waited for the user on one day, and how long they worked',
    querystring: Type.Object({ ...DayQuery.properties, ...MachineQuery.properties }),
    response: { 200: figures, '4xx': ErrorSchema },
  });
  http.get('/api/insights', options, ({ query }) => {
    const machineId = query.machine && deps.machines.idFor(query.machine);
    const stretches = stretchesOn(deps, startOfDay(query.day, deps.clock.now()), query.cli);
    const { waits, waitingMs, workingMs } = totalsOf(
      stretches.filter((it) => !machineId || it.machineId === machineId),
    );
    return { waits, waiting_seconds: Math.round(waitingMs) / 1000, working_seconds: Math.round(workingMs) / 1000 };
  });
}
