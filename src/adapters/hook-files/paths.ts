import type { Paths } from '../../config/paths.ts';

/** Headspace's own paths, and the two files of a CLI's that install-hooks writes. */
export interface HookPaths extends Paths {
  settingsFile: string;
  installedScript: string;
  allowsComments?: boolean;
  /** The CLI's name, unless it is the one that the script is for by default. */
  otherCli?: string;
}
