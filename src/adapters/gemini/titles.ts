// In tmux, the pane's title tells what no hook does: that a dialog has been answered, or has come up for another reason.

import { randomUUID } from 'node:crypto';
import type { Environment } from '../../config/paths.ts';
import { groupBy } from '../../lib/lists.ts';
import { processes } from '../../lib/processes.ts';
import { Tmux } from '../../lib/tmux.ts';
import type { Translation } from '../../state/event.ts';
import type { Fact } from '../../state/facts.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { Watch, WatchHost } from '../adapter.ts';
import { GEMINI } from './paths.ts';

type Shown = 'ready' | 'working' | 'asking';

interface Seen {
  shown: Shown | undefined;
  since: number;
  /** When it last showed a dialog. */
  askingAt: number;
}

const MARKS = new Map<string, Shown>([
  ['◇', 'ready'],
  ['✦', 'working'],
  ['⏲', 'working'],
  ['✋', 'asking'],
]);
// On a busy machine the title has trailed a hook by 4 s.
const LAG_MS = 5000;
const STEADY_MS = 2000;
const COMPRESSION_MS = 300_000;

export class Titles implements Watch {
  readonly #host: WatchHost;
  readonly #env: Environment;
  readonly #seen = new Map<string, Seen>();
  /** By session, the pid whose command line has been read. */
  readonly #examined = new Map<string, number>();

  constructor(host: WatchHost, env: Environment) {
    this.#host = host;
    this.#env = env;
  }

  /** All that it looks at belongs to a live session. */
  async scan(): Promise<void> {}

  stop(): void {
    this.#seen.clear();
  }

  async probe(live: SessionState[]): Promise<void> {
    // A pane that is not noted on the session is not its own, as for one that another agent runs.
    const busy = live.filter(({ status, notes }) => status.state !== 'idle' && notes.tmux);
    for (const id of this.#seen.keys()) if (!busy.some((session) => session.id === id)) this.#seen.delete(id);
    for (const [socket, sessions] of groupBy(busy, ({ attributes }) => attributes.terminal?.tmuxSocket ?? '')) {
      const titles = await new Tmux(socket, this.#env).titles().catch(() => undefined);
      for (const { id, attributes } of sessions)
        await this.see(id, titles?.get(attributes.terminal?.tmuxPane ?? '') ?? '');
    }
  }

  onChange(session: SessionState): void {
    const pid = session.attributes.process?.pid;
    if (!isLive(session)) this.#examined.delete(session.id);
    if (!isLive(session) || !pid || this.#examined.get(session.id) === pid) return;
    this.#examined.set(session.id, pid);
    this.#host.runInBackground(this.#examine(session.id, pid));
  }

  async see(id: string, title: string): Promise<void> {
    const { tracker, machines, clock } = this.#host;
    const [session, now, shown] = [
      tracker.state({ machineId: machines.localId, id }),
      clock.now(),
      MARKS.get(title.charAt(0)),
    ];
    const before = this.#seen.get(id);
    const seen = {
      shown,
      since: before && before.shown === shown ? before.since : now,
      askingAt: shown === 'asking' ? now : (before?.askingAt ?? 0),
    };
    this.#seen.set(id, seen);
    if (!session || !isLive(session)) return;
    const unseenApproval = shown === undefined;
    if (session.status.state === 'waiting' && unseenApproval !== session.attributes.unseenApproval)
      await this.#report(id, { facts: [], attributes: { unseenApproval }, passive: true });
    const told = toldBy(seen, session, now);
    if (told) await this.#report(id, told);
  }

  /** No hook tells how it was started. */
  async #examine(id: string, pid: number): Promise<void> {
    const { args } = await processes.originOf(pid);
    const headless = args.some((word) => /^(-p|--prompt(=.*)?|--(experimental-)?acp)$/s.test(word));
    const named = /(?:^|\0)--approval-mode[\0=](\w+)/.exec(args.join('\0'))?.[1];
    const permissionMode = args.includes('--yolo') || args.includes('-y') ? 'yolo' : (named ?? 'default');
    if (args.length > 0) await this.#report(id, { facts: [], attributes: { headless, permissionMode }, passive: true });
  }

  async #report(sessionId: string, translation: Translation): Promise<void> {
    const { tracker, machines, clock } = this.#host;
    const whose = { cli: GEMINI, machineId: machines.localId, sessionId };
    await tracker.submit({
      ...translation,
      ...whose,
      at: clock.now(),
      delivery: 'live',
      source: 'registry',
      trusted: true,
    });
  }
}

function toldBy({ shown, since, askingAt }: Seen, session: SessionState, now: number): Translation | undefined {
  const { status, requests, lastActiveAt, compaction } = session;
  const isSteady = now - since >= STEADY_MS && now - lastActiveAt >= LAG_MS;
  if (shown === 'asking' && status.state === 'processing' && isSteady) {
    const message = 'A dialog is open in its terminal.';
    const request = { id: randomUUID(), reason: 'permission_prompt', tool: null, subject: message } as const;
    const facts: Fact[] = [{ kind: 'request-hinted', request: { ...request, fingerprint: null, selectedIndex: null } }];
    return { facts, exact: { input: { message }, grants: [] } };
  }
  // The title says Ready during a compression that the user asked for.
  if (shown === 'ready' && status.state !== 'idle' && isSteady && now - (compaction?.at ?? 0) > COMPRESSION_MS)
    return { facts: [{ kind: 'turn-ended', outcome: null }] };
  const answered = shown === 'working' ? requests.filter(({ at }) => askingAt >= at || now - at >= LAG_MS) : [];
  return answered.length > 0
    ? { facts: answered.map(({ id }) => ({ kind: 'request-answered', id, denied: false })) }
    : undefined;
}
