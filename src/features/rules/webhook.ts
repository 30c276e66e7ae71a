import type { Rule } from '../../config/rules.ts';
import { VERSION } from '../../config/version.ts';
import { codeOf, messageOf } from '../../lib/errors.ts';
import { oneLine } from '../../lib/text.ts';
import { ActionFailure } from './failure.ts';
import { escapeMarkup } from './markup.ts';
import type { Notice } from './notice.ts';

type Format = NonNullable<Rule['do']['format']>;

interface Webhook {
  url: string;
  format: Format;
  headers: Record<string, string>;
  timeoutMs: number;
}

const WORTH_RETRYING = new Set([408, 425, 429]);

/** Session text goes only into the JSON body, never into a header or the address. */
const REQUESTS: Record<Format, (url: URL, notice: Notice) => [URL, object]> = {
  json: (url, notice) => [url, notice],
  slack: (url, { title, message }) => [
    url,
    // Slack's mentions and links are written in angle brackets, and a bare @name counts only with link_names.
    {
      text: escapeMarkup(`${title}\n${message}`),
      mrkdwn: false,
      link_names: false,
      unfurl_links: false,
      unfurl_media: false,
    },
  ],
  // ntfy reads JSON only at its root, with the topic in the body.
  ntfy: (url, { title, message, urgent }) => [
    new URL(`./${url.search}`, url),
    { topic: url.pathname.split('/').at(-1), title, message, priority: urgent ? 4 : 3 },
  ],
};

export async function postWebhook(
  webhook: Webhook,
  notice: Notice,
  now: () => number,
  stop: AbortSignal,
): Promise<void> {
  const [url, body] = REQUESTS[webhook.format](new URL(webhook.url), notice);
  const headers = new Headers({ 'content-type': 'application/json', 'user-agent': `headspace/${VERSION}` });
  for (const [name, value] of Object.entries(webhook.headers)) headers.set(name, value);
  const ending = new AbortController();
  const end = (): void => ending.abort();
  const timer = setTimeout(end, webhook.timeoutMs);
  stop.addEventListener('abort', end);
  try {
    // A redirect would turn the POST into a GET, or carry the headers elsewhere.
    const request = { method: 'POST', headers, body: JSON.stringify(body), redirect: 'manual' } as const;
    const response = await fetch(url, { ...request, signal: ending.signal }).catch((error: Error) => {
      const cause = codeOf(error.cause) ?? messageOf(error.cause ?? error);
      const reason = ending.signal.aborted ? `no answer in ${webhook.timeoutMs / 1000} s` : cause;
      throw new ActionFailure(`${url.host} could not be reached (${reason})`, 0);
    });
    if (response.ok) return void (await response.body?.cancel().catch(() => {}));
    const { status } = response;
    const retry = status >= 500 || WORTH_RETRYING.has(status);
    const said = await startOfBody(response, url);
    throw new ActionFailure(
      `${url.host} answered ${status}${said && ` (${said})`}`,
      retry ? askedWait(response, now()) : null,
    );
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', end);
  }
}

/** Slack and ntfy say there what was wrong. Some servers echo the path, which may be the secret. */
async function startOfBody({ body }: Response, { pathname }: URL): Promise<string> {
  const reader = body?.getReader();
  const chunk = await reader?.read().catch(() => undefined);
  await reader?.cancel().catch(() => {});
  const text = Buffer.from(chunk?.value ?? []).toString();
  return oneLine(pathname.length > 1 ? text.replaceAll(pathname, '/…') : text, 120);
}

/** Retry-After is a number of seconds or a date. */
function askedWait({ headers }: Response, now: number): number {
  const text = headers.get('retry-after') ?? '';
  return Math.max(0, /^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - now || 0);
}
