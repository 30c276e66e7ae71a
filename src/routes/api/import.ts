import { PassThrough } from 'node:stream';
import { messageOf } from '../../lib/errors.ts';
import { type ImportDeps, importTranscripts } from '../../polling/import.ts';
import { acts } from '../options.ts';
import type { Http, Parts } from '../parts.ts';

type Deps = ImportDeps & Pick<Parts, 'poller'>;

const PROGRESS_EVERY_MS = 100;

export async function importRoutes(http: Http, deps: Deps): Promise<void> {
  const { poller, clock } = deps;
  const schema = {
    summary: 'Reads all past transcripts',
    description: 'Replies with JSON Lines of progress. Hanging up stops it.',
  };

  http.post('/api/import', acts(schema), (_request, reply) => {
    const lines = new PassThrough();
    const hungUp = new AbortController();
    reply.raw.on('close', () => hungUp.abort());
    let toldAt = 0;
    importTranscripts(
      deps,
      poller.reader,
      (progress) => {
        if (!progress.finished && (clock.now() - toldAt < PROGRESS_EVERY_MS || lines.writableNeedDrain)) return;
        toldAt = clock.now();
        lines.write(`${JSON.stringify(progress)}\n`);
      },
      { signal: hungUp.signal },
    ).then(
      () => lines.end(),
      (error) => lines.end(`${JSON.stringify({ status: 'error', message: messageOf(error) })}\n`),
    );
    return reply.type('application/jsonl').send(lines);
  });
}
