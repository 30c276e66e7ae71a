import { setMaxListeners } from 'node:events';
import { mkdirSync } from 'node:fs';
import { claudePaths } from '../../adapters/claude/paths.ts';
import { type App, type AppSetup, startApp } from '../../app.ts';
import { Actor, type Stage } from './actor.ts';
import { castOf, type Role, USUAL_AGENTS } from './cast.ts';
import { makeCheckout } from './checkout.ts';
import { OTHER_CLIS } from './other-clis.ts';

const HOUR_MS = 3_600_000;
const PAST_DAYS = 6;
// More agents than this add a crowd to the board, but no more days to the history.
const AGENTS_WITH_A_PAST = 8;

/** The real app, with sample sessions reporting to it. It resolves once they have all caught up with the present. */
export async function startDemo(setup: AppSetup, size: number): Promise<App> {
  // Made first, so that the poller watches it from the start.
  mkdirSync(claudePaths(setup.env).projects, { recursive: true });
  const app = await startApp({ ...setup, demo: true });
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  const stage = { parts: app.parts, signal: ending.signal };
  const now = setup.clock.now();
  const others = OTHER_CLIS.slice(0, Math.max(0, size - USUAL_AGENTS + OTHER_CLIS.length));
  for (const [index, role] of castOf(size - others.length).entries()) {
    // Without git, that card just has no changes.
    if (role.hasCheckout)
      await makeCheckout(setup.env, role).catch((err) => setup.log.debug({ err }, 'No sample diff'));
    if (index < AGENTS_WITH_A_PAST) await playPastDays(stage, role, now);
    await enter(stage, role);
  }
  for (const play of others) await play(app.parts);
  return {
    ...app,
    stop() {
      ending.abort();
      return app.stop();
    },
  };
}

async function playPastDays(stage: Stage, role: Role, now: number): Promise<void> {
  for (let day = PAST_DAYS; day > 0; day--) {
    const start = now - (day * 24 + 1 + Math.random() * 2) * HOUR_MS;
    const actor = new Actor(stage, role, start);
    await actor.rehearse(start + (0.9 + Math.random()) * HOUR_MS);
    await actor.leave();
    await actor.session.settle();
  }
}

async function enter(stage: Stage, role: Role): Promise<void> {
  const opening = stage.parts.clock.now() - role.leadSeconds * 1000;
  const actor = new Actor(stage, role, opening - (1.4 + Math.random()) * HOUR_MS);
  await actor.rehearse(opening);
  if (role.isCutOff) await actor.session.cutOff(opening);
  else {
    actor.perform().catch((err) => stage.signal.aborted || stage.parts.log.error({ err }, 'A sample agent failed'));
    await actor.present;
  }
  await actor.session.settle();
}
