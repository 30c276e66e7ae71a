import type { Environment } from './paths.ts';

/** A command of ours as this user runs it: a checkout that `npm start` runs has no `headspace` on the PATH. */
export function commandLine(name: string, env: Environment): string {
  if (env.npm_lifecycle_event !== 'start') return `headspace ${name}`;
  return name === 'install-hooks' ? 'npm run install-hooks' : `node bin/headspace.js ${name}`;
}
