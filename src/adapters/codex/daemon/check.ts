import { messageOf } from '../../../lib/errors.ts';
import { type Finding, ok, warning } from '../../finding.ts';
import type { CodexPaths } from '../paths.ts';
import { Connection, meansNoDaemon } from './connection.ts';

export async function checkDaemon({ socket }: CodexPaths): Promise<Finding> {
  let connection: Connection | undefined;
  try {
    connection = new Connection(socket, () => {});
    await connection.greet();
    return ok("Codex's daemon answers");
  } catch (error) {
    if (meansNoDaemon(error)) return ok('Codex needs nothing installed. Its daemon starts with its first session');
    return warning(
      `Codex's daemon cannot be used (${messageOf(error)})`,
      'Its sessions are followed by their transcripts, and cannot be answered. Restart it, or upgrade Headspace.',
    );
  } finally {
    connection?.close();
  }
}
