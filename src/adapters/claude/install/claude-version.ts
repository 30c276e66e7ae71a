import { execa } from 'execa';
import type { Environment } from '../../../config/paths.ts';

const PATIENCE_MS = 20_000;

export const versionIn = (text: string): string | undefined => /\b\d+\.\d+\.\d+/.exec(text)?.[0];

/** The version of the `claude` on PATH, if there is one that tells it. */
export async function claudeVersion(env: Environment): Promise<string | undefined> {
  const options = { env, extendEnv: false, stdin: 'ignore', timeout: PATIENCE_MS, reject: false } as const;
  const { stdout, failed } = await execa('claude', ['--version'], options);
  // A version manager's shim may print lines of its own first.
  const lines = failed ? [] : stdout.split('\n');
  return versionIn(lines.find((line) => line.includes('Claude Code')) ?? lines.at(-1) ?? '');
}
