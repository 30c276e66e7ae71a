// The first release knew only Claude Code. This reads what it stored (database format 5) and relayed (protocol 1).

import { amountOf, isObject, type JsonObject, objectOf, objectsOf, textOf } from '../../lib/json.ts';
import { sanitize } from '../../lib/sanitize.ts';
import type { Fact } from '../../state/facts.ts';
import { inContext } from '../../state/outcome.ts';
import { NO_USAGE } from '../../state/usage.ts';
import { newSession } from '../../state/working-state.ts';
import type { FirstRelease } from '../../store/format-5.ts';
import { CLAUDE, withTraits } from './attributes.ts';
import { ownWords } from './hooks/prompt-facts.ts';
import { grantsIn, requestSubject } from './hooks/request-facts.ts';
import { translateHook } from './hooks/translate.ts';
import { categoryOf, serverOf } from './tools.ts';
import { replied } from './transcripts/transcripts.ts';

export const firstRelease: FirstRelease = {
  cli: CLAUDE,

  event({ type: name, data: payload, source, at }, session) {
    const channel = source === 'transcript' ? source : 'hook';
    const { facts, line, turnId, subagentId } = translateHook({ name, payload, raw: payload, channel });
    if (source === 'headspace' || name === 'StateChange')
      return { kind: source === 'headspace' ? source : 'state-change', facts: [], words: line.words };
    const completed = facts.map((fact) => asStopped(session ? inContext(fact, session, at) : fact));
    return { kind: line.kind, words: line.words, facts: completed, turnId, subagentId };
  },

  session({ agentId, roads, busy, rest, attributes, calls, requests, tentativeReply, notes, usage, ...same }) {
    const name = { machineId: String(same.machineId), id: String(same.id), cli: CLAUDE };
    const { unattended, ...otherAttributes } = objectOf(attributes);
    const { at, message } = objectOf(tentativeReply);
    const collisions = objectsOf(objectOf(notes).collisions).map(({ agentId, ...other }) => ({
      ...other,
      cardId: agentId,
    }));
    const renamed = {
      cardId: agentId,
      channels: roads,
      busyAt: busy,
      idleAt: rest,
      attributes: withTraits({ ...otherAttributes, headless: unattended as boolean | undefined }),
      calls: objectsOf(calls).map(callFrom),
      requests: objectsOf(requests).map(requestFrom),
      tentativeReply: tentativeReply && { ...replied(name.id, String(message)), at },
      notes: { ...objectOf(notes), collisions },
      usage: { ...NO_USAGE, ...objectOf(usage), knownCost: amountOf(objectOf(usage).cost) ?? 0 },
      projectPath: same.root,
      prompt: withOwnWords(same.prompt),
      firstPrompt: withOwnWords(same.firstPrompt),
    };
    const given = Object.entries({ ...same, ...renamed }).filter(([, value]) => value !== undefined);
    return { ...newSession(name, 0, 'hook'), ...Object.fromEntries(given) };
  },
};

/** It did not log that a call had begun to run, so its bare No cannot be told from an Esc, and reads as it did then. */
const asStopped = (fact: Fact): Fact =>
  fact.kind === 'call-ended' && fact.basis === 'result' && fact.denial?.reason === null
    ? { ...fact, outcome: 'interrupted' }
    : fact;

const withOwnWords = (prompt: unknown): unknown =>
  isObject(prompt) ? { ...prompt, text: ownWords(String(prompt.text)) || prompt.text } : prompt;

function callFrom({ failed, ...call }: JsonObject): JsonObject {
  const ends = call.endedAt === null ? [] : [{ outcome: failed ? 'failed' : 'ok', basis: 'result' }];
  return { ...call, category: categoryOf(String(call.tool)), server: serverOf(String(call.tool)), ran: false, ends };
}

function requestFrom({ suggestions, ...request }: JsonObject): JsonObject {
  const server = request.reason === 'elicitation' ? serverOf(textOf(request.fingerprint) ?? '') : undefined;
  const subject = requestSubject(sanitize(objectOf(request.input)));
  return { ...request, subject, server, fingerprint: server ?? request.fingerprint, grants: grantsIn(suggestions) };
}
