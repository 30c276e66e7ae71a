import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { execaSync } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { Sql } from '../../src/store/sql.ts';
import { claudeCode } from './claude.ts';
import { installHooks } from './hooks.ts';
import { type Step, scriptedModel } from './model.ts';
import { product } from './product.ts';
import { newUser, type User } from './user.ts';
import { until } from './wait.ts';

export const DIALOG = /Do you want to proceed/;

export const touch = (file: string): Step => ({ tools: [['Bash', { command: `touch ${file}` }]] });

/** For `under`: Claude Code then knows of no tmux, as in a plain terminal. */
export const NO_TMUX = ['env', '-u', 'TMUX', '-u', 'TMUX_PANE'];

/** No route tells, since a session in tmux takes prompts with or without it. */
function hasMod({ paths }: User, id: string): boolean {
  const sql = new Sql(new DatabaseSync(paths.database, { readOnly: true, timeout: 5000 }));
  try {
    return sql.get("SELECT 1 FROM sessions WHERE session_id = ? AND record ->> '$.notes.hasMod'", id) !== undefined;
  } finally {
    sql.close();
  }
}

/** A user's whole desk: Headspace running, its hooks installed, and the real Claude Code open in tmux. */
export async function desk(scripts: Record<string, Step[]>, options = {}) {
  const {
    version = '2.1.358',
    env = {},
    settings = {},
    args,
    inShell,
    under,
    inProjectToo,
    mod = true,
    start,
    serverEnv = {},
  } = options;
  const user = newUser({ env: { HEADSPACE_HOOKS_MOD: String(mod) } });
  const model = await scriptedModel(scripts);
  const claude = claudeCode(user, model, { version, env });
  // A session that Headspace itself starts must reach the scripted model too, and nothing else.
  const exported = Object.entries(claude.env).filter(([name]) =>
    /^(ANTHROPIC|CLAUDE_CODE|DISABLE)_|_PROXY$/.test(name),
  );
  const headspace = product({ ...user, env: { ...user.env, ...Object.fromEntries(exported), ...serverEnv } });
  writeFileSync(user.paths.settingsFile, JSON.stringify(settings));
  await installHooks(user, { claudeVersion: version });
  if (inProjectToo) {
    // Claude Code itself runs two equal commands once.
    mkdirSync(join(claude.project, '.claude'));
    const copy = readFileSync(user.paths.settingsFile, 'utf8').replaceAll('exit 0', 'exit 0 # of the project');
    writeFileSync(join(claude.project, '.claude/settings.json'), copy);
  }
  await headspace.start();
  const terminal = await (start?.(claude) ?? claude.open(args, { inShell, under }));
  const { session_id: id } = await until(async () => (await headspace.agents())[0], 'the card');
  const session = () => headspace.session(id);
  if (mod && version === '2.1.358') await until(() => hasMod(user, id), "the session's mod");
  onTestFinished(async ({ task }) => {
    if (task.result?.state !== 'fail') return;
    const log = await headspace.events().catch(() => []);
    console.error([terminal.screen?.(), ...log.map(({ at, type, summary }) => `${at} ${type} ${summary}`)].join('\n'));
  });
  const userBlocks = () =>
    model.requests
      .flatMap(({ messages }) => messages.filter(({ role }) => role === 'user'))
      .flatMap(({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content));
  return {
    user,
    model,
    claude,
    headspace,
    terminal,
    id,
    session,
    act: (action: string, body?: unknown) => headspace.act(`/api/sessions/${id}/${action}`, body),
    exists: (file: string) => existsSync(join(claude.project, file)),
    /** The texts that the model has been sent as the user's. */
    prompts: () => userBlocks().flatMap(({ text }) => text?.trim() ?? []),
    /** The results of tool calls that the model has been sent, as one text. */
    results: () => JSON.stringify(userBlocks().filter(({ type }) => type === 'tool_result')),
    request: () => until(async () => (await session()).requests.find(({ answerable }) => answerable), 'a held request'),
    /** The hook scripts that wait for an answer now. */
    heldHooks: () =>
      execaSync('ps', ['-A', '-ww', '-o', 'ppid=,command='])
        .stdout.split('\n')
        .filter((line) => Number.parseInt(line, 10) === terminal.pid && line.includes('permission-request')),
    /** Waits until Claude Code has put a prompt in its own queue, which is a moment after it has reported it. */
    enqueued(text: string) {
      const file = () => readdirSync(user.paths.projects, { recursive: true }).find((it) => it.endsWith(`${id}.jsonl`));
      const lines = () => (file() ? readFileSync(join(user.paths.projects, file()), 'utf8').split('\n') : []);
      return until(
        () => lines().some((line) => line.includes('"enqueue"') && line.includes(text)),
        `"${text}" to be queued`,
      );
    },
    /** Waits until the turn that `prompt` began is over. */
    finished: (prompt: string) => expect.poll(session).toMatchObject({ state: 'idle', prompt }),
  };
}
