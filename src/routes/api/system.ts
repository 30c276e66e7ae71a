import { Type } from 'typebox';
import { VERSION } from '../../config/version.ts';
import { IsoTime } from '../../lib/schema.ts';
import { isoTime } from '../../lib/text.ts';
import { reads } from '../options.ts';
import type { Http, Parts } from '../parts.ts';

type Deps = Pick<Parts, 'clock' | 'machines' | 'listeners'>;

const MachineSchema = Type.Object({
  machine: Type.String({ description: 'Its label, which no other machine here has.' }),
  machine_id: Type.String(),
  kind: Type.Enum(['local', 'remote', 'relay']),
  online: Type.Boolean({
    description: 'False for a relay that is not connected, or a machine whose hooks are silent.',
  }),
  last_seen_at: IsoTime,
});

export async function systemRoutes(http: Http, { listeners, machines, clock }: Deps): Promise<void> {
  const response = { 200: Type.Object({ machines: Type.Array(MachineSchema) }) };
  http.get('/api/machines', reads({ summary: 'This machine, and those that report to it', response }), () => ({
    machines: machines.all().map(({ id, label, kind, online, lastSeenAt }) => ({
      machine: label,
      machine_id: id,
      kind,
      online,
      last_seen_at: isoTime(kind === 'local' ? clock.now() : lastSeenAt),
    })),
  }));
  const [text, status] = [Type.String(), Type.Literal('ok')];
  const health = reads({
    summary: 'Answers once the watchers run',
    response: { 200: Type.Object({ status, version: text, pid: Type.Integer(), url: text }) },
  });
  http.get('/health', health, () => ({ status: status.const, version: VERSION, pid: process.pid, url: listeners.url }));

  http.get('/openapi.json', reads({ hide: true }), () => http.swagger());
}
