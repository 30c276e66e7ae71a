import { Type } from 'typebox';
import {
  BriefSchema,
  ResultSchema,
  SnapshotSchema,
  SuggestionSchema,
  ToolStatisticsSchema,
} from '../../features/context/schemas.ts';
import { findSession, MachineQuery, SessionParams } from '../find-session.ts';
import { acts, reads } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';

type Deps = Pick<Parts, 'store' | 'tracker' | 'machines' | 'context'>;

const SESSION = '/api/sessions/:session_id';
const SNAPSHOTS_LISTED = 20;

const ofSession = { params: SessionParams, querystring: MachineQuery };

const SuggestQuery = Type.Object({
  keywords: Type.String({ maxLength: 1000, description: 'words separated by commas, up to 1000 characters' }),
});

export async function contextRoutes(http: Http, deps: Deps): Promise<void> {
  const { context } = deps;

  const brief = reads({
    ...ofSession,
    summary: 'The text that Claude is given back after a compaction',
    response: { 200: BriefSchema, '4xx': ErrorSchema },
  });
  http.get(`${SESSION}/brief`, brief, (request) => context.brief(findSession(deps, request)));

  const snapshots = reads({
    ...ofSession,
    summary: "A session's latest snapshots, newest first",
    response: { 200: Type.Object({ snapshots: Type.Array(SnapshotSchema) }), '4xx': ErrorSchema },
  });
  http.get(`${SESSION}/snapshots`, snapshots, (request) => ({
    snapshots: context.snapshots(findSession(deps, request), SNAPSHOTS_LISTED),
  }));

  const snapshot = acts({
    ...ofSession,
    summary: 'Takes a snapshot now',
    response: { 200: Type.Object({ status: Type.Literal('ok'), snapshot: SnapshotSchema }), '4xx': ErrorSchema },
  });
  http.post(`${SESSION}/snapshots`, snapshot, async (request) => ({
    status: 'ok' as const,
    snapshot: await context.takeSnapshot(findSession(deps, request)),
  }));

  const results = reads({
    ...ofSession,
    summary: "What a session's subagents reported, oldest first",
    response: { 200: Type.Object({ results: Type.Array(ResultSchema) }), '4xx': ErrorSchema },
  });
  http.get(`${SESSION}/results`, results, (request) => ({ results: context.results(findSession(deps, request)) }));

  const tools = reads({
    summary: 'Calls, failures and durations by tool, most called first',
    response: { 200: Type.Object({ tools: Type.Array(ToolStatisticsSchema) }) },
  });
  http.get('/api/tools', tools, () => ({ tools: context.tools() }));

  const suggest = reads({
    summary: 'The tools, skills and subagents that succeeded on earlier prompts with these words, best first',
    querystring: SuggestQuery,
    response: { 200: Type.Object({ suggestions: Type.Array(SuggestionSchema) }), '4xx': ErrorSchema },
  });
  http.get('/api/tools/suggest', suggest, async ({ query }) => ({
    suggestions: await context.suggest(query.keywords.split(/[,\s]+/)),
  }));
}
