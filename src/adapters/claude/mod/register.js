// Headspace's mod. It asks the server for orders over its Unix socket, and tells it the session's usage.
// It runs inside Claude Code, without Node. No hook here waits for anything, and docs/mod.md has the protocol.

/** @typedef {import('./engine.js').Engine} Engine */
/** @typedef {import('./engine.js').Order} Order */
/** @typedef {import('./engine.js').Outcome} Outcome */

// install-hooks fills this in for a home that is not the usual one.
const HOME = '';

const POLL_MS = 300_000;
const QUICK_MS = 500;
const RETRY_MS = 2000;
const REFUSED_RETRY_MS = 60_000;
const HEADLESS_POLL_MS = 1000;
const USAGE_EVERY_MS = 500;
// What the user typed during a turn, such as /clear, has run by then.
const AFTER_TURN_MS = 500;
const ORDERS_KEPT = 50;
const STOP_STEPS = 40;
const STOP_STEP_MS = 50;
// How Claude Code words its refusals after Esc. Any other comes from a hook, which would refuse typed words too.
const STOPPED = /session was stopped|removed from the queue/;

const MOVED_ON = 'The session had moved on when it got there.';

const instance = Math.random().toString(36).slice(2);
/** @type {Map<string, { outcome: Outcome | null, isCommand: boolean }>} */
const orders = new Map();
/** @type {Set<string>} The turns that run, subagents' too. */
const turns = new Set();
/** @type {string | undefined} */
let mainTurn;
let isInteractive = false;
let turnsBegun = 0;
let isWatching = false;
let isHeld = false;
let turnsJustEnded = 0;
let failures = 0;
/** @type {{ session: string, since: number, before: number } | undefined} What the cost stood at before its first turn here. */
let run;
/** @type {{ readAt: number, figures: string, limits: unknown[] }} */
let measured = { readAt: 0, figures: '', limits: [] };

/** @type {($: Engine, route: string, fields: object, timeoutMs: number) => ReturnType<Engine['http']['fetch']>} */
async function call($, route, fields, timeoutMs) {
  const home = HOME || `${await $.env.get('HOME')}/.headspace`;
  const outcomes = Object.fromEntries([...orders].map(([id, { outcome }]) => [id, outcome]));
  const body = JSON.stringify({ instance, session_id: await $.session.id(), isInteractive, outcomes, ...fields });
  const headers = { 'content-type': 'application/json' };
  const socketPath = `${home}/hooks.sock`;
  return $.http.fetch(`http://headspace/mod/1/${route}`, { method: 'POST', headers, body, socketPath, timeoutMs });
}

/** @type {($: Engine, fields?: object) => Promise<unknown>} What does not arrive goes again with the next poll. */
function report($, fields = {}) {
  return call($, 'report', fields, QUICK_MS).catch(() => undefined);
}

/** @type {($: Engine, lastCount: number) => Promise<void>} */
async function poll($, lastCount) {
  const count = turnsBegun;
  // An open request keeps `claude -p` from exiting, so with no terminal one is held only after a quiet moment.
  const waits = isInteractive || (turns.size === 0 && count === lastCount);
  let pause = waits ? 1 : HEADLESS_POLL_MS;
  try {
    const fields = { waits, usage: await usageOf($) };
    isHeld = waits;
    const { status, text } = await call($, 'poll', fields, waits ? 2 * POLL_MS : QUICK_MS);
    if (status === 200) await accept($, JSON.parse(text));
    else if (status !== 204) pause = status >= 500 ? RETRY_MS : REFUSED_RETRY_MS;
    else if (!isInteractive) pause = HEADLESS_POLL_MS;
  } catch {
    pause = RETRY_MS;
  }
  isHeld = false;
  $.clock.after(pause, () => poll($, count));
}

/** @type {($: Engine, order: Order) => Promise<void>} */
async function accept($, order) {
  if (orders.has(order.id)) return;
  /** @type {{ outcome: Outcome | null, isCommand: boolean }} */
  const entry = { outcome: null, isCommand: order.kind === 'command' };
  // One that waited out a suspended process, or a /clear, was meant for another moment.
  const isStale = (await $.clock.now()) > order.expiresAt || (await $.session.id()) !== order.session_id;
  orders.set(order.id, entry);
  for (const id of [...orders.keys()].slice(0, -ORDERS_KEPT)) orders.delete(id);
  const done = isStale ? Promise.resolve(MOVED_ON) : obey($, order);
  void done.catch(String).then((refusal) => {
    entry.outcome ??= outcomeOf(refusal);
    return report($);
  });
}

/** @type {(refusal: string | undefined) => Outcome} */
function outcomeOf(refusal) {
  if (refusal === undefined) return { status: 'done' };
  const detail = refusal.replace(/^.*?\$\.[\w.]+: /, '').slice(0, 1000);
  if (!STOPPED.test(refusal)) return { status: 'failed', detail };
  return {
    status: 'refused',
    detail: 'After Esc, Claude Code takes prompts only from its terminal. Send one there first.',
  };
}

/** @type {($: Engine, order: Order) => Promise<string | undefined>} Resolves to why it was not done. */
async function obey($, { kind, text = '', when, session_id }) {
  if (kind === 'interrupt') return interrupt($);
  // In Claude Code's own queue it would wait behind a /clear, and then run in the new conversation.
  while (when === 'next' && (mainTurn !== undefined || turnsJustEnded > 0)) await $.clock.sleep(STOP_STEP_MS);
  if ((await $.session.id()) !== session_id) return MOVED_ON;
  if (kind === 'command') {
    const [, command = '', args = ''] = /^\/(\S+)\s*(.*)$/s.exec(text) ?? [];
    await $.command.run({ command, args });
    return undefined;
  }
  if (kind !== 'prompt')
    return `This session's mod does not know "${kind}". Run install-hooks, and restart the session.`;
  // A mod's prompt may not begin with a slash, which marks a command. A zero-width space keeps a path a path.
  const words = text.startsWith('/') ? `\u200b${text}` : text;
  return (await $.prompt.submit({ text: words, asUser: true, wait: when !== 'now' })).drop;
}

/** @type {($: Engine) => Promise<string | undefined>} */
async function interrupt($) {
  const turnId = mainTurn;
  if (turnId === undefined) return 'No turn is running, only background work.';
  const earlier = await movedToBackground($);
  await $.turn.abort({ turnId });
  for (let step = 0; step < STOP_STEPS && mainTurn === turnId; step++) await $.clock.sleep(STOP_STEP_MS);
  // An abort moves a running command to the background, where Esc would end it.
  for (const id of await movedToBackground($))
    if (!earlier.includes(id)) await $.tool.call({ tool: 'TaskStop', task_id: id });
  return undefined;
}

/** @type {($: Engine) => Promise<string[]>} */
async function movedToBackground($) {
  const calls = (await $.session.messages()).flatMap(({ toolUses }) => toolUses);
  return calls.flatMap(({ result }) => (result?.backgroundedByTurnAbort && result.backgroundTaskId) || []);
}

/** @type {($: Engine) => Promise<object>} */
async function usageOf($) {
  const [session, { cost, context, rateLimits }, at] = [
    await $.session.id(),
    await $.session.usage(),
    await $.clock.now(),
  ];
  // The limits come with each reply, so they are as old as the last change of the cost.
  const figures = JSON.stringify([cost?.usd || undefined, rateLimits]);
  if (figures !== measured.figures && (cost?.usd || measured.limits.length === 0))
    measured = { figures, readAt: at, limits: rateLimits };
  const own = cost && !cost.hasUnknownPrice && run?.session === session ? run : undefined;
  return {
    window: context.window,
    limits: measured.limits,
    readAt: measured.readAt,
    spent: own && { since: own.since, at: measured.readAt, dollars: Math.max(0, (cost?.usd ?? 0) - own.before) },
  };
}

/** @type {($: Engine) => Promise<void>} */
async function reportUsage($) {
  const before = measured;
  const usage = await usageOf($);
  if (measured !== before) await report($, { usage });
}

/** @type {($: Engine) => Promise<void>} Claude Code measures only when a turn ends, which can take an hour. */
async function watchUsage($) {
  const session = await $.session.id();
  if (run?.session !== session)
    run = { session, since: await $.clock.now(), before: (await $.session.usage()).cost?.usd ?? 0 };
  if (isWatching) return;
  isWatching = true;
  $.clock.after(USAGE_EVERY_MS, () => {
    isWatching = false;
    quietly(reportUsage($));
    if (turns.size > 0) quietly(watchUsage($));
  });
}

/** @type {(work: Promise<unknown>) => void} A failure of ours must not show in the terminal. */
const quietly = (work) => void work.catch(() => undefined);

/** @param {import('./engine.js').On} on */
export function register(on) {
  on('session.start', ($, event, next) => {
    isInteractive = event.isInteractive === true;
    $.clock.after(isInteractive ? 1 : HEADLESS_POLL_MS, () => poll($, -1));
    return next(event);
  });

  on('turn.start', ($, event, next) => {
    turns.add(event.turnId);
    turnsBegun++;
    if (event.agentId === undefined) mainTurn = event.turnId;
    if (isHeld && !isInteractive) quietly(report($, { releases: true }));
    quietly(watchUsage($));
    return next(event);
  });

  on('turn.complete', ($, event, next) => {
    if (isInteractive && event.turnId === mainTurn) {
      turnsJustEnded++;
      $.clock.after(AFTER_TURN_MS, () => turnsJustEnded--);
    }
    turns.delete(event.turnId);
    failures = 0;
    if (event.turnId === mainTurn) mainTurn = undefined;
    return next(event);
  });

  on('session.measure', ($, event, next) => {
    $.clock.after(1, () => quietly(reportUsage($)));
    return next(event);
  });

  on('session.append', { door: 'notice' }, ($, event, next) => {
    if (event.message?.name === 'api_error' && event.agentId === undefined) quietly(reportRetry($));
    return next(event);
  });

  on('session.end', ($, event, next) => {
    // A command that ends the session, such as /exit, has no later moment to say that it worked.
    for (const entry of orders.values()) if (entry.isCommand) entry.outcome ??= { status: 'done' };
    if (isHeld) quietly(report($, { releases: true }));
    return next(event);
  });
}

/** @type {number | undefined} */
let costAtFailure;

/** @type {($: Engine) => Promise<void>} A reply between two failures shows in the cost, and starts the count again. */
async function reportRetry($) {
  const cost = (await $.session.usage()).cost?.usd;
  failures = cost === costAtFailure ? failures + 1 : 1;
  costAtFailure = cost;
  await report($, { retries: failures });
}
