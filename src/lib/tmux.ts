// The one place that runs tmux. Users' text reaches it on stdin, never as an argument.
import { randomUUID } from 'node:crypto';
import { execa } from 'execa';
import { HttpError, messageOf } from './errors.ts';
import { findOnPath } from './executable.ts';
import { oneLine } from './text.ts';

export interface Pane {
  /** `%3`, which unlike the indexes never changes. */
  id: string;
  pid: number;
  dead: boolean;
  /** Why keys sent now would not reach its program, or not it alone. */
  keysBlocked: string | undefined;
  sessionId: string;
  windowId: string;
  target: { session: string; window: string; pane: string; attached: boolean };
}

/** A pane, and the server that has it. */
export interface Place {
  tmux: Tmux;
  pane: Pane;
}

interface Client {
  tty: string;
  sessionId: string;
  activeAt: number;
}

export interface Respawn {
  command: string[];
  directory: string;
  env: Record<string, string>;
}

export type Key = 'Enter' | 'Escape' | 'C-u' | 'BSpace' | 'A';

const TIMEOUT_MS = 5000;
const NO_SERVER = /no server running|error connecting|server exited|no current target/;

// A session's name may hold spaces, so it comes last.
const PANE_FORMAT =
  '#{pane_id} #{pane_pid} #{pane_dead} #{pane_in_mode} #{pane_synchronized} #{pane_input_off} ' +
  '#{session_id} #{window_id} #{window_index} #{pane_index} #{session_attached} #{session_name}';

/** One tmux server. Every failure is a 409 that quotes tmux. */
export class Tmux {
  readonly #socket: string;
  readonly #path: string | undefined;

  constructor(socket: string, env: { PATH?: string }) {
    this.#socket = socket;
    this.#path = env.PATH;
  }

  /** A pane is listed once for each session that its window is linked into, attached ones first. */
  async panes(): Promise<Pane[]> {
    const panes = linesOf(await this.#run(['list-panes', '-a', '-F', PANE_FORMAT])).map(parsePane);
    return panes.sort((a, b) => Number(b.target.attached) - Number(a.target.attached));
  }

  /** Undefined if that pane is gone, or the whole server. */
  async find({ id, pid }: Pick<Pane, 'id' | 'pid'>): Promise<Pane | undefined> {
    const panes = await this.panes().catch((error) => (NO_SERVER.test(messageOf(error)) ? [] : Promise.reject(error)));
    return panes.find((pane) => pane.id === id && pane.pid === pid);
  }

  /** By pane id, what its program has set as the terminal's title. */
  async titles(): Promise<Map<string, string>> {
    const lines = linesOf(await this.#run(['list-panes', '-a', '-F', '#{pane_id} #{pane_title}']));
    return new Map(lines.map((line) => line.split(/ (.*)/, 2) as [string, string]));
  }

  /** The one used last comes first. */
  async clients(): Promise<Client[]> {
    const listed = await this.#run(['list-clients', '-F', '#{client_activity} #{session_id} #{client_name}']);
    const clients = linesOf(listed).map((line) => {
      const [activeAt, sessionId = '', tty = ''] = line.split(' ');
      return { tty, sessionId, activeAt: Number(activeAt) };
    });
    return clients.sort((a, b) => b.activeAt - a.activeAt);
  }

  /** With its history, and with the lines that the pane has wrapped joined again. */
  async output(pane: Pane): Promise<string> {
    return (await this.#run(['capture-pane', '-p', '-J', '-S', '-50', '-t', pane.id])).trim();
  }

  async text(pane: Pane, linesOfHistory = 0): Promise<string> {
    return (await this.#run(['capture-pane', '-p', '-S', String(-linesOfHistory), '-t', pane.id])).trimEnd();
  }

  /** With the escape sequences for colours and attributes. */
  styledText(pane: Pane, linesOfHistory = 0): Promise<string> {
    return this.#run(['capture-pane', '-p', '-e', '-S', String(-linesOfHistory), '-t', pane.id]);
  }

  /** A bracketed paste, in which a newline is text and not Enter. */
  async paste(pane: Pane, text: string): Promise<void> {
    const buffer = ['-b', `headspace-${randomUUID()}`];
    const paste = ['paste-buffer', '-p', '-r', '-d', ...buffer, '-t', pane.id];
    await this.#run(['load-buffer', ...buffer, '-', ';', ...paste], text);
  }

  async press(pane: Pane, key: Key): Promise<void> {
    if (pane.keysBlocked) throw new HttpError(409, pane.keysBlocked);
    await this.#run(['send-keys', '-t', pane.id, key]);
  }

  async select({ id, sessionId, windowId }: Pane, client: Client | undefined): Promise<void> {
    await this.#run(['select-window', '-t', `${sessionId}:${windowId}`, ';', 'select-pane', '-t', id]);
    if (client && client.sessionId !== sessionId) await this.#run(['switch-client', '-c', client.tty, '-t', sessionId]);
  }

  async respawn(pane: Pane, run: Respawn): Promise<void> {
    const option = ['-p', '-t', pane.id, 'remain-on-exit'];
    // A command that fails would otherwise take the pane, and its error message, with it.
    if ((await this.#run(['show-options', '-Av', ...option])) === 'off')
      await this.#run(['set-option', ...option, 'failed']);
    const words = ['-k', '-t', pane.id, ...wordsFor(run)];
    // On stdin the environment's secrets stay out of `ps`. tmux gives the pane its client's PATH, whatever -e says.
    await this.#run(['source-file', '-'], `respawn-pane ${words.map(quote).join(' ')}\n`, run.env.PATH);
  }

  /** Lets a pane that `openSession` made close with its program, as any other does. */
  async closeOnExit(pane: Pane): Promise<void> {
    await this.#run(['set-option', '-p', '-u', '-t', pane.id, 'remain-on-exit']);
  }

  async close(pane: Pane): Promise<void> {
    await this.#run(['kill-pane', '-t', pane.id]);
  }

  #run(args: string[], input = '', PATH = this.#path): Promise<string> {
    return runTmux(this.#path, ['-S', this.#socket, ...args], input, { PATH });
  }
}

/** Runs a command in a new session of the user's own tmux server, which is started with `serverEnv` if need be. */
export async function openSession(
  path: string | undefined,
  name: string,
  run: Respawn,
  serverEnv: Record<string, string>,
): Promise<{ socket: string; id: string; pid: number }> {
  const session = [
    '-d',
    '-s',
    name,
    '-x',
    '160',
    '-y',
    '48',
    '-P',
    '-F',
    '#{pane_id} #{pane_pid} #{socket_path}',
    ...wordsFor(run),
  ];
  const script = [
    `new-session ${session.map(quote).join(' ')}`,
    `set-option -p -t ${quote(`=${name}:`)} remain-on-exit on`,
    `set-option -t ${quote(`=${name}:`)} destroy-unattached off`,
  ];
  const printed = await runTmux(path, ['start-server', ';', 'source-file', '-'], `${script.join(' ; ')}\n`, serverEnv);
  const [, id, pid, socket] = /^(%\d+) (\d+) (.+)$/m.exec(printed) ?? [];
  if (!id || !socket) throw new HttpError(409, `tmux did not start a session: ${oneLine(printed)}.`);
  return { socket, id, pid: Number(pid) };
}

/** The directory is read as a format, in which # is special. Before [ it could not be doubled, so an empty variable parts the two. */
function wordsFor({ command, directory, env }: Respawn): string[] {
  const exports = Object.entries(env).flatMap(([name, value]) => ['-e', `${name}=${value}`]);
  return ['-c', directory.replaceAll('#', '##').replaceAll('#[', '##{none}['), ...exports, '--', ...command];
}

async function runTmux(
  path: string | undefined,
  args: string[],
  input: string,
  env: Record<string, string | undefined>,
): Promise<string> {
  const tmux = findOnPath('tmux', path);
  if (!tmux) throw new HttpError(409, "tmux is not on Headspace's PATH.");
  const result = await execa(tmux, ['-u', ...args], {
    input,
    env,
    extendEnv: false,
    timeout: TIMEOUT_MS,
    reject: false,
  });
  if (!result.failed) return result.stdout;
  const cause = result.timedOut ? 'it did not answer' : result.stderr || result.stdout || result.code;
  throw new HttpError(
    409,
    `tmux ${args[args[0] === '-S' ? 2 : 0]} failed: ${oneLine(cause ?? `exit code ${result.exitCode}`)}.`,
  );
}

const linesOf = (text: string): string[] => text.split('\n').filter(Boolean);

/** One word of a tmux command, with every character that tmux could act on as an octal escape. */
const quote = (word: string): string =>
  `"${word.replace(/[^\w\u0080-\uffff]/g, (special) => `\\${special.charCodeAt(0).toString(8).padStart(3, '0')}`)}"`;

function parsePane(line: string): Pane {
  const [id = '', pid, dead, modes, synchronized, inputOff, ...place] = line.split(' ');
  const [sessionId = '', windowId = '', window = '', pane = '', clients, ...name] = place;
  const blocks = [
    Number(modes) > 0 && 'The pane is in copy mode.',
    synchronized === '1' && 'The pane has synchronize-panes on, so a key would reach its neighbours too.',
    inputOff === '1' && "The pane's input is turned off.",
  ];
  return {
    id,
    pid: Number(pid),
    dead: dead === '1',
    keysBlocked: blocks.find((block) => block !== false),
    sessionId,
    windowId,
    target: { session: name.join(' '), window, pane, attached: Number(clients) > 0 },
  };
}
