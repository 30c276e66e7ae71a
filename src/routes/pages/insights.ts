import { Type } from 'typebox';
import type { Tool } from '../../store/tools.ts';
import { insightsOf, PERIODS } from '../../views/insights/page.ts';
import { cliFilter } from '../../views/logging/feed.ts';
import { DayQuery, startOfDay } from '../api/insights.ts';
import type { Http, PageParts } from '../parts.ts';
import { pageSender } from '../plugins/html.ts';

const querystring = Type.Object({
  ...DayQuery.properties,
  days: Type.Optional(Type.Integer({ minimum: 1, maximum: 366, description: 'a whole number from 1 to 366' })),
});

const ICONS: Partial<Record<Tool['kind'], string>> = {
  agent: 'bot',
  skill: 'sparkles',
  command: 'sparkles',
  mcp: 'plug',
};

export async function insightsRoutes(http: Http, deps: PageParts): Promise<void> {
  const { clock, context, adapters } = deps;
  const send = pageSender(deps);
  http.get('/insights', { ...send.options, schema: { hide: true, querystring } }, ({ query }, reply) => {
    const start = startOfDay(query.day, clock.now());
    const tools = context.tools().map((tool) => ({ ...tool, icon: ICONS[tool.kind] ?? adapters.iconOf(tool.name) }));
    const cli = query.cli || undefined;
    const data = {
      ...insightsOf(deps, start, query.days ?? 7, cli),
      periods: PERIODS,
      tools,
      lacksTotals: deps.importOffer.owed() === 'totals',
      isOfOneCli: cli !== undefined,
      clis: cliFilter(deps, cli),
    };
    return send.page(reply, {
      template: 'insights/page',
      title: 'Insights',
      tab: 'insights',
      scripts: ['refresh'],
      data,
    });
  });
}
