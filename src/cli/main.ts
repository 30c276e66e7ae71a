import { Command } from 'commander';
import { VERSION } from '../config/version.ts';
import { UserError } from '../lib/errors.ts';
import { installHooksCommand } from './install-command.ts';
import { reportingErrors } from './report-errors.ts';
import { sessionCommands } from './sessions/commands.ts';

// Each command is loaded only when it runs, so that the quick ones start quickly.
const program = new Command('headspace')
  .description('See which coding agent needs you, and answer it from one dashboard')
  .version(VERSION)
  .enablePositionalOptions();

program
  .command('serve', { isDefault: true })
  .description('run the server and the dashboard')
  .option('--host <address>', 'address to bind')
  .option('--port <number>', 'port to listen on')
  .option('--log-file <path>', 'log to this file, kept under 5 MB, instead of stdout')
  .action(async (options) => (await import('./serve.ts')).serve(options));

program.addCommand(installHooksCommand());

program
  .command('uninstall-hooks')
  .description("take Headspace's hooks out again")
  .option('--cli <name>', 'claude, the default, or gemini')
  .option('--dry-run', 'show the change without making it')
  .action(async (options) => (await import('./install-hooks.ts')).uninstallHooks(options));

program
  .command('status')
  .description('print the board')
  .option('--json', 'as JSON, for scripts and status bars')
  .action(async (options) => (await import('./status.ts')).status(options));

for (const command of sessionCommands()) program.addCommand(command);

const service = program.command('service').description('start Headspace at login, by systemd or launchd');
service
  .command('install')
  .description('write the service, and start it')
  .option('--dry-run', 'show the change without making it')
  .action(async (options) => (await import('./service/service.ts')).installService(options));
service
  .command('uninstall')
  .description('stop the service, and remove it')
  .option('--dry-run', 'show the change without making it')
  .action(async (options) => (await import('./service/service.ts')).uninstallService(options));

program
  .command('open')
  .description('open the dashboard in a browser, signed in')
  .option('--print', 'only print the link')
  .action(async (options) => (await import('./open.ts')).open(options));

program
  .command('pair')
  .description('show a QR code that signs a phone in')
  .action(async () => (await import('./pair.ts')).pair());

program
  .command('stop')
  .description('end the running server')
  .action(async () => (await import('./stop.ts')).stop());

program
  .command('doctor')
  .description('check the installation, and say how to fix it')
  .action(async () => (await import('./doctor/doctor.ts')).doctor());

program
  .command('demo')
  .description('serve a sample fleet from a temporary home')
  .option('--port <number>', 'port to listen on')
  .option('--agents <number>', 'how many sample agents to run')
  .action(async (options) => (await import('./demo/command.ts')).demo(options));

program
  .command('import')
  .description('read all past transcripts into history and usage')
  .action(async () => (await import('./import.ts')).importHistory());

program
  .command('pipe')
  .description('report the event lines in stdin, or in the output of a command')
  .argument('[command...]', 'the command to run, after --')
  .option('--session <id>', 'the session for lines that name none')
  .passThroughOptions()
  .action(async (command, options) => (await import('./pipe.ts')).pipe(command, options));

await reportingErrors(async () => {
  // Commander would take a misspelt command for an argument of the default one.
  const [name = 'serve'] = process.argv.slice(2);
  const names = [...program.commands.map((command) => command.name()), 'help'];
  if (!name.startsWith('-') && !names.includes(name))
    throw new UserError(`No such command: "${name}". Expected one of ${names.join(', ')}.`);
  await program.parseAsync();
});
