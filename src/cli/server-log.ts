import { copyFileSync, fstatSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { type DestinationStream, destination } from 'pino';
import { messageOf, UserError } from '../lib/errors.ts';

const LARGEST_LOG = 5 * 1024 * 1024;
const STDOUT = 1;

/** A terminal that is paused, or a pipe that nobody reads, must not hold up the hooks. Lines past the limit are left out. */
export function unblockingStdout(): DestinationStream {
  const stdout = destination({ sync: false, maxLength: LARGEST_LOG });
  const lines: string[] = [];
  process.once('exit', () => {
    try {
      writeSync(STDOUT, lines.join(''));
    } catch {
      // Nobody is reading.
    }
  });
  return {
    write(line) {
      if (lines.push(line) === 1) setImmediate(() => stdout.write(lines.splice(0).join('')));
    },
  };
}

/** A log that takes at most twice `limit` bytes: when it is full, it becomes `<file>.1` and starts again. */
export function boundedLogFile(file: string, limit = LARGEST_LOG): DestinationStream {
  const descriptor = open(file);
  let size = fstatSync(descriptor).size;
  const write = (line: string): void => {
    try {
      if (size + Buffer.byteLength(line) > limit) {
        // Copied and emptied rather than renamed, since stderr may be appending to the same file.
        copyFileSync(file, `${file}.1`);
        ftruncateSync(descriptor);
        size = 0;
      }
      size += writeSync(descriptor, line);
    } catch {
      // A full disk must not stop the server, and this is where it would be told.
    }
  };
  // A server that fails at each start logs nothing, yet its stderr fills the file.
  write('');
  return { write };
}

function open(file: string): number {
  try {
    return openSync(file, 'a', 0o600);
  } catch (error) {
    throw new UserError(`--log-file: ${messageOf(error)}`);
  }
}
