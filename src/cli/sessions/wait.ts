// headspace wait

import { setTimeout as sleep } from 'node:timers/promises';
import { pathsFor } from '../../config/paths.ts';
import { UserError } from '../../lib/errors.ts';
import { startProblem } from '../../state/board.ts';
import { callLabel } from '../../state/facts.ts';
import type { SessionJson } from '../../state/view-schema.ts';
import { askServer, NoServerError } from '../client.ts';
import { type CommonFlags, isCardNumber, latestOf, pathOf, print, sessionNamed } from './target.ts';

// 1 is every command's failure, and 124 is what timeout(1) gives.
const EXIT_CODES = { finished: 0, needs_you: 2, ended: 3, timeout: 124 };
type Result = keyof typeof EXIT_CODES;

const LOOK_EVERY_MS = 200;
const SERVER_RETURN_MS = 30_000;
// The next session takes the card within this.
const CLEAR_MS = 5000;

export async function wait(name: string, flags: CommonFlags & { timeout?: string }): Promise<void> {
  const seconds = Number(flags.timeout ?? Infinity);
  if (!(seconds >= 0) || flags.timeout === '')
    throw new UserError(`--timeout: expected a number of seconds, got "${flags.timeout}"`);
  const deadline = Date.now() + seconds * 1000;
  let session = await sessionNamed(name, flags);
  let heardAt = Date.now();
  // A hub hears of a queued prompt a moment after it has been accepted, so a result must last.
  let [result, before] = [resultOf(session), undefined as Result | undefined];
  while ((!result || result !== before) && Date.now() < deadline) {
    await sleep(LOOK_EVERY_MS);
    try {
      session = await latestOf(session);
      // A card's number follows it through /clear.
      if (isCardNumber(name) && session.end_reason === 'clear') session = await sessionNamed(name, flags);
      [before, result, heardAt] = [result, resultOf(session), Date.now()];
    } catch (error) {
      const isAway = error instanceof NoServerError || !(error instanceof UserError);
      if (!isAway || Date.now() - heardAt > SERVER_RETURN_MS) throw error;
    }
  }
  const outcome = result ?? 'timeout';
  const message = outcome === 'finished' ? await lastReply(session) : reasonFor(session, outcome);
  print(flags, { status: 'ok', result: outcome, message, session }, message);
  process.exitCode = EXIT_CODES[outcome];
}

/** A prompt that failed before the last turn has been seen to. */
function undeliveredOf({ queued_prompts, last_turn }: SessionJson): SessionJson['queued_prompts'][number] | undefined {
  const last = queued_prompts.at(-1);
  return last?.status === 'failed' && (last.at ?? '') >= (last_turn?.at ?? '') ? last : undefined;
}

function resultOf(session: SessionJson): Result | undefined {
  const { state, needs_you, launch, queued_prompts, stale } = session;
  if (stale || launch?.status === 'starting') return undefined;
  if (state === 'waiting' || launch?.status === 'asking') return 'needs_you';
  const isClearing = session.end_reason === 'clear' && Date.now() - Date.parse(session.state_since) < CLEAR_MS;
  if (state === 'ended') return isClearing ? undefined : 'ended';
  if ((state !== 'idle' && !needs_you) || queued_prompts.some(({ status }) => status === 'queued' || status === 'sent'))
    return undefined;
  return needs_you || undeliveredOf(session) || session.unfinished ? 'needs_you' : 'finished';
}

/** A session's own `last_turn` has only the start of it. */
async function lastReply(session: SessionJson): Promise<string> {
  type Turns = { turns: { steps: { text?: string }[] }[] };
  const { turns } = await askServer<Turns>(pathsFor(process.env), 'GET', `${pathOf(session, 'turns')}&limit=1`);
  const { outcome, message } = session.last_turn ?? {};
  return outcome === 'interrupted' ? 'The turn was interrupted.' : (turns[0]?.steps.at(-1)?.text ?? message ?? '');
}

function reasonFor(session: SessionJson, result: Result): string {
  const { agent_id, state, requests, launch, closing_question, last_turn, cut_off } = session;
  if (result === 'timeout') return `Agent ${agent_id} is still ${session.stale ? 'offline' : state}.`;
  const problem = startProblem({ launch });
  if (result === 'ended') return problem ?? `Agent ${agent_id} ${cut_off ? 'was cut off' : 'has ended'}.`;
  const [request, prompt] = [requests[0], undeliveredOf(session)];
  const undelivered = prompt && `A prompt was not delivered. ${prompt.detail}`;
  const what = request
    ? callLabel(request.tool_name, request.summary)
    : (undelivered ?? problem ?? closing_question ?? last_turn?.message ?? 'Its last turn did not finish.');
  return `Agent ${agent_id} needs you: ${what}`;
}
