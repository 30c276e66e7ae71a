import { versionAtLeast } from '../../lib/text.ts';
import type { Attributes } from '../../state/working-state.ts';

export const CLAUDE = 'claude';

const FIRST_WITH_INTERRUPT = '2.1.335';
export const FIRST_WITH_MODS = '2.1.287';

/** Adds what follows from a version and an entry point, so that nothing outside this folder need know either. */
export function withTraits(attributes: Attributes): Attributes {
  const { version, entrypoint } = attributes;
  if (version) attributes.silentApprovals = !versionAtLeast(version, FIRST_WITH_INTERRUPT);
  if (entrypoint) attributes.embedded = entrypoint.startsWith('sdk');
  return attributes;
}
