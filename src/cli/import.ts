import { createInterface } from 'node:readline';
import { setFlagsFromString } from 'node:v8';
import { openHome } from '../app.ts';
import { type Paths, pathsFor } from '../config/paths.ts';
import { createContext } from '../features/context/context.ts';
import { HttpError, messageOf, runAll, UserError } from '../lib/errors.ts';
import { type ImportProgress, importTranscripts } from '../polling/import.ts';
import { TranscriptReader } from '../polling/transcript-reader.ts';
import { writeInBulk } from '../store/database.ts';
import { callServer, NoServerError } from './client.ts';
import { progressBar } from './progress.ts';
import { setupFrom } from './setup.ts';

type OnProgress = (progress: ImportProgress) => void;

const CHUNK_BYTES = 1024 * 1024;
// The server first looks at the start of every transcript.
const PATIENCE_MS = 120_000;

export async function importHistory(): Promise<void> {
  let last: ImportProgress | undefined;
  const show = progressBar();
  const onProgress: OnProgress = (progress) => {
    if (!last && progress.tooOld?.sessions > 0) console.log(aboutTooOld(progress.tooOld));
    last = progress;
    const { bytes, bytesDone, finished } = progress;
    if (bytesDone > 0) show(finished ? 1 : bytesDone / bytes, `of ${megabytes(bytes)}`);
  };
  try {
    // A home has one writer, so a server that runs does the work.
    await importThroughServer(pathsFor(process.env), onProgress);
  } catch (error) {
    if (!(error instanceof NoServerError)) throw error;
    await importHere(onProgress);
  }

  if (!last?.finished) throw new UserError('The server stopped during the import. Run it again to go on from there.');
  for (const fault of last.faults) console.error(fault);
  console.log(last.sessions === 0 ? 'Nothing new to import.' : summaryOf(last));
}

const summaryOf = ({ sessions, bytesDone }: ImportProgress): string =>
  `Imported ${sessions} session(s), ${megabytes(bytesDone)}.`;

const aboutTooOld = ({ sessions, setting, value }: ImportProgress['tooOld']): string =>
  `${sessions} session(s) began before what the history keeps, so only the usage is taken of their older part.
To keep those conversations too, raise ${setting} (now ${value}) in ${pathsFor(process.env).config}, restart the server, and import again.`;

async function importThroughServer(paths: Paths, onProgress: OnProgress): Promise<void> {
  const input = await callServer(paths, 'POST', '/api/import', PATIENCE_MS);
  try {
    for await (const line of createInterface({ input })) {
      const update: ImportProgress | { message: string } = JSON.parse(line);
      if ('message' in update) throw new UserError(update.message);
      onProgress(update);
    }
  } catch (error) {
    throw new UserError(`The import broke off: ${messageOf(error)}. Run it again to go on from there.`);
  }
}

async function importHere(onProgress: OnProgress): Promise<void> {
  // On a machine with memory to spare, V8 would let the heap grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=30');
  const core = openHome(setupFrom(process.env));
  // Tool statistics and subagent results are derived as events are committed.
  const context = createContext(core, async () => {});
  try {
    writeInBulk(core.store.sql);
    await context.start();
    await importTranscripts(core, new TranscriptReader(core), onProgress, {
      chunkBytes: CHUNK_BYTES,
      isUnwatched: true,
    });
  } catch (error) {
    throw error instanceof HttpError ? new UserError(error.message) : error;
  } finally {
    await runAll([context.stop, core.close]);
  }
}

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;
