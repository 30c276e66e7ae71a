import { Command } from 'commander';
import type { InstallFlags } from './install-hooks.ts';

export const installHooksCommand = (): Command =>
  new Command('install-hooks')
    .description("add Headspace's hooks to Claude Code's settings, or to another CLI's")
    .option('--cli <name>', 'claude, the default, or gemini')
    .option('--dry-run', 'show the change without making it')
    .option('--claude-version <version>', 'install for this version of Claude Code, not the one on PATH')
    .option('--autostart', 'start the server when a session starts, if none runs')
    .action(async (flags) => (await import('./install-hooks.ts')).installHooks({ ...flagsThatNpmTook(), ...flags }));

/** In `npm run install-hooks --dry-run`, with no `--` before it, npm keeps the flag and runs the script all the same. */
function flagsThatNpmTook(): InstallFlags {
  const { npm_lifecycle_event: script, npm_config_dry_run: dryRun, npm_config_autostart: autostart } = process.env;
  const { npm_config_cli: cli } = process.env;
  return script === 'install-hooks' ? { cli, dryRun: dryRun === 'true', autostart: autostart === 'true' } : {};
}
