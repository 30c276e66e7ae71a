import type { Rule } from '../../config/rules.ts';
import { VERSION } from '../../config/version.ts';
import { post } from '../../lib/post.ts';
import type { Notice } from '../../state/notice.ts';
import { escapeMarkup } from './markup.ts';

type Format = NonNullable<Rule['do']['format']>;

interface Webhook {
  url: string;
  format: Format;
  headers: Record<string, string>;
  timeoutMs: number;
}

/** Session text goes only into the JSON body, never into a header or the address. */
const REQUESTS: Record<Format, (url: URL, notice: Notice) => [URL, object]> = {
  json: (url, notice) => [url, notice],
  slack: (url, { title, message, url: link }) => [
    url,
    // Slack's mentions and links are written in angle brackets, and a bare @name counts only with link_names.
    {
      text: escapeMarkup(`${title}\n${message}\n${link}`),
      mrkdwn: false,
      link_names: false,
      unfurl_links: false,
      unfurl_media: false,
    },
  ],
  // ntfy reads JSON only at its root, with the topic in the body.
  ntfy: (url, { title, message, urgent, url: click }) => [
    new URL(`./${url.search}`, url),
    { topic: url.pathname.split('/').at(-1), title, message, priority: urgent ? 4 : 3, click },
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
  await post({ url, headers, body: JSON.stringify(body), timeoutMs: webhook.timeoutMs }, now, stop);
}
