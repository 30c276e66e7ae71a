import type { CallFields, Fact } from '../state/facts.ts';

const CREATING_COMMAND = /(?:^|[\s;&|(])(?:gh pr|glab mr|tea (?:pr|pulls)) (?:create|new)\b/;
const CREATING_TOOL = /create_?(?:pull|merge)_?request$/i;
const ADDRESS =
  /https:\/\/[\w.-]{1,100}(?::\d{1,5})?(?:\/[\w.-]{1,60}){2,6}?\/(?:pulls?|merge_requests|pull-requests)\/\d{1,9}/g;

/** The pull request that a call has opened. An address that it only read is none of the session's. */
export function pullRequestFacts({ category, tool }: CallFields, command: string | undefined, result: unknown): Fact[] {
  const creates =
    category === 'shell' ? CREATING_COMMAND.test(command ?? '') : category === 'mcp' && CREATING_TOOL.test(tool);
  // An API's reply names its own address too, which is no page.
  const found = creates
    ? JSON.stringify(result ?? '')
        .match(ADDRESS)
        ?.filter((url) => !/\/\/api\.|\/api\//.test(url))
    : undefined;
  const url = category === 'shell' ? found?.at(-1) : found?.[0];
  return url ? [{ kind: 'pull-request-opened', url }] : [];
}
