// headspace new, send, resume and restore.

import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Restored } from '../../features/launch/restore.ts';
import { UserError } from '../../lib/errors.ts';
import { type CommonFlags, pathOf, post, print, promptFrom, sessionNamed } from './target.ts';

interface NewFlags extends CommonFlags {
  cwd?: string;
  cli?: string;
  worktree?: string;
  model?: string;
  permissionMode?: string;
}

const LOOK_EVERY_MS = 200;
// The server gives up on a start well within this.
const START_MS = 180_000;
const RESTORE_MS = 3_600_000;

export async function newTask(words: string[], flags: NewFlags): Promise<void> {
  const { cwd, cli, worktree, model, permissionMode: permission_mode, machine } = flags;
  if (machine && !cwd) throw new UserError('--cwd: expected a folder on that machine, since --machine is given');
  const folder = cwd && (machine || cwd.startsWith('~')) ? cwd : resolve(cwd ?? '.');
  const task = { cwd: folder, prompt: await promptFrom(words), cli, worktree, model, permission_mode, machine };
  const { agent_id } = await post<{ agent_id: number }>('/api/sessions', { ...task, request_id: randomUUID() });
  await reportStart(agent_id, flags);
}

export async function resume(name: string, words: string[], flags: CommonFlags): Promise<void> {
  const session = await sessionNamed(name, flags);
  const { agent_id } = await post<{ agent_id: number }>(pathOf(session, 'resume'), { prompt: await promptFrom(words) });
  await reportStart(agent_id, flags, session.launch?.at);
}

/** `former` is the time of an earlier start, which a hub may go on showing for a moment. */
async function reportStart(agentId: number, flags: CommonFlags, former?: string): Promise<void> {
  let session = await sessionNamed(String(agentId), {});
  const deadline = Date.now() + START_MS;
  while (session.launch?.at === former || session.launch?.status === 'starting') {
    if (Date.now() > deadline) throw new UserError(`Agent ${agentId} has not come up yet.`);
    await sleep(LOOK_EVERY_MS);
    session = await sessionNamed(String(agentId), {});
  }
  const { agent_id, session_id, cwd, launch } = session;
  if (launch?.status === 'failed') throw new UserError(`Agent ${agent_id} did not start. ${launch.detail}`);
  const lines = [
    `Agent ${agent_id} runs session ${session_id} in ${cwd}.`,
    launch?.detail,
    launch?.attach && `Attach with: ${launch.attach}`,
  ];
  print(flags, { status: 'ok', agent_id, session_id, cwd, launch }, lines.filter(Boolean).join('\n'));
}

export async function send(name: string, words: string[], flags: CommonFlags & { now?: boolean }): Promise<void> {
  const session = await sessionNamed(name, flags);
  const body = { text: (await promptFrom(words)) ?? '', when: flags.now ? 'now' : 'next' };
  const { prompt_id } = await post<{ prompt_id: string }>(pathOf(session, 'prompt'), body);
  const { agent_id, session_id } = session;
  print(flags, { status: 'ok', agent_id, session_id, prompt_id }, `The prompt is queued for agent ${agent_id}.`);
}

export async function restore(flags: CommonFlags): Promise<void> {
  const restored = await post<Restored>('/api/restore', {}, RESTORE_MS);
  const lines = [
    ...restored.resumed.map(({ agent_id }) => `Agent ${agent_id} is back.`),
    ...restored.failed.map(({ agent_id, message }) => `Agent ${agent_id} is not. ${message}`),
  ];
  print(flags, restored, lines.join('\n') || 'No session was cut off.');
  if (restored.failed.length > 0) process.exitCode = 1;
}
