// The entry point of an import's second thread.
import { parentPort, workerData } from 'node:worker_threads';
import { adaptersFor } from '../adapters/list.ts';
import { serveScans, type ThreadData } from '../polling/scan-thread.ts';

const data: ThreadData = workerData;
if (parentPort) serveScans(parentPort, data, adaptersFor(data.env));
