// The session that a command is about, and how a command prints its result.

import { text } from 'node:stream/consumers';
import { pathsFor } from '../../config/paths.ts';
import { UserError } from '../../lib/errors.ts';
import type { SessionJson } from '../../state/view-schema.ts';
import { askServer } from '../client.ts';

export interface CommonFlags {
  json?: boolean;
  machine?: string;
}

const ACTION_MS = 120_000;

const get = <Reply>(path: string): Promise<Reply> => askServer(pathsFor(process.env), 'GET', path);

export const post = <Reply>(path: string, body: object, timeout = ACTION_MS): Promise<Reply> =>
  askServer(pathsFor(process.env), 'POST', path, timeout, body);

export const pathOf = ({ session_id, machine_id }: { session_id: string; machine_id?: string }, action = ''): string =>
  `/api/sessions/${encodeURIComponent(session_id)}${action && `/${action}`}?${new URLSearchParams({ machine: machine_id ?? '' })}`;

export const latestOf = (session: SessionJson): Promise<SessionJson> => get(pathOf(session));

export const isCardNumber = (name: string): boolean => /^\d{1,7}$/.test(name);

/** By its card's number, its id, or the start of the id of a session on the board. */
export async function sessionNamed(name: string, { machine }: CommonFlags): Promise<SessionJson> {
  const { agents } = await get<{ agents: SessionJson[] }>('/api/agents');
  const here = agents.filter((it) => !machine || it.machine === machine || it.machine_id === machine);
  const isNumber = isCardNumber(name);
  const [found, other] = here.filter(({ agent_id, session_id }) =>
    isNumber
      ? agent_id === Number(name)
      : session_id === name || (name.length >= 8 && (session_id.startsWith(name) || session_id.endsWith(name))),
  );
  if (other)
    throw new UserError(`"${name}" names several sessions. Give the agent's number, or the whole id and --machine.`);
  if (!found && isNumber) throw new UserError(`There is no agent ${name}.`);
  return found ?? get(pathOf({ session_id: name, machine_id: machine }));
}

/** The words of a prompt, or all of stdin for `-`. */
export const promptFrom = async (words: string[]): Promise<string | undefined> =>
  words.length === 1 && words[0] === '-' ? text(process.stdin) : words.join(' ') || undefined;

/** What an agent wrote must not act on the terminal that shows it. */
export function print({ json }: CommonFlags, result: object, words: string): void {
  console.log(json ? JSON.stringify(result) : words.replace(/[^\P{Cc}\n\t]/gu, ''));
}

/** With --json, a failure is JSON too. */
export async function answering({ json }: CommonFlags, run: () => Promise<void>): Promise<void> {
  await run().catch((error) => {
    if (json && error instanceof UserError) console.log(JSON.stringify({ status: 'error', message: error.message }));
    throw error;
  });
}
