import { Command } from 'commander';
import type { CommonFlags } from './target.ts';

const SESSION = "an agent's number, or a session's id";
const PROMPT = 'the prompt, or - to read it from stdin';

const command = (name: string, description: string): Command =>
  new Command(name)
    .description(description)
    .option('--json', 'print the result as JSON')
    .configureOutput({ outputError });

/** Commander gives up before it has read all the options. */
function outputError(text: string, write: (text: string) => void): void {
  const message = text.replace(/^error: /, '').trim();
  if (process.argv.includes('--json')) console.log(JSON.stringify({ status: 'error', message }));
  write(text);
}
const about = (name: string, description: string): Command =>
  command(name, description).argument('<session>', SESSION).option('--machine <name>', "the session's machine");

async function run(flags: CommonFlags, work: (actions: typeof import('./actions.ts')) => Promise<void>): Promise<void> {
  const [{ answering }, actions] = await Promise.all([import('./target.ts'), import('./actions.ts')]);
  await answering(flags, () => work(actions));
}

/** The commands with which a script, or an agent, works with sessions. */
export const sessionCommands = (): Command[] => [
  command('new', 'start a session, in tmux or in the background')
    .argument('[prompt...]', PROMPT)
    .option('--cwd <folder>', 'where it runs, if not here')
    .option('--worktree <name>', 'run it in a new git worktree, on a branch of this name')
    .option('--model <name>', 'the model, if not the usual one')
    .option('--permission-mode <mode>', 'such as plan or acceptEdits; by default it asks')
    .option('--cli <name>', 'the CLI to run')
    .option('--machine <name>', 'a relay to run it on')
    .action((words, flags) => run(flags, ({ newTask }) => newTask(words, flags))),
  about('send', 'send a session a prompt')
    .argument('<prompt...>', PROMPT)
    .option('--now', "before the agent's next step, and not after its turn")
    .action((name, words, flags) => run(flags, ({ send }) => send(name, words, flags))),
  about('wait', 'wait until a session finishes (exit 0), needs you (2) or ends (3)')
    .option('--timeout <seconds>', 'give up after this long (exit 124)')
    .action((name, flags) => run(flags, async () => (await import('./wait.ts')).wait(name, flags))),
  about('resume', 'start an ended session again')
    .argument('[prompt...]', PROMPT)
    .action((name, words, flags) => run(flags, ({ resume }) => resume(name, words, flags))),
  command('restore', 'resume every session that was cut off').action((flags) =>
    run(flags, ({ restore }) => restore(flags)),
  ),
];
