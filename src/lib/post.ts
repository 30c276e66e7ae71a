import { ActionFailure } from './action-failure.ts';
import { codeOf, messageOf } from './errors.ts';
import { oneLine } from './text.ts';

interface Post {
  url: URL;
  headers: Headers;
  body: string | Uint8Array<ArrayBuffer>;
  timeoutMs: number;
}

const WORTH_RETRYING = new Set([408, 425, 429]);

/** One attempt. Rejects with an ActionFailure that says whether and when to try again. */
export async function post(
  { url, headers, body, timeoutMs }: Post,
  now: () => number,
  stop: AbortSignal,
): Promise<void> {
  const ending = new AbortController();
  const end = (): void => ending.abort();
  const timer = setTimeout(end, timeoutMs);
  stop.addEventListener('abort', end);
  if (stop.aborted) end();
  try {
    // A redirect would turn the POST into a GET, or carry the headers elsewhere.
    const request = { method: 'POST', headers, body, redirect: 'manual' } as const;
    const response = await fetch(url, { ...request, signal: ending.signal }).catch((error: Error) => {
      const cause = codeOf(error.cause) ?? messageOf(error.cause ?? error);
      const reason = ending.signal.aborted ? `no answer in ${timeoutMs / 1000} s` : cause;
      throw new ActionFailure(`${url.host} could not be reached (${reason})`, 0);
    });
    if (response.ok) return void (await response.body?.cancel().catch(() => {}));
    const { status } = response;
    const retry = status >= 500 || WORTH_RETRYING.has(status);
    const said = await startOfBody(response, url);
    throw new ActionFailure(
      `${url.host} answered ${status}${said && ` (${said})`}`,
      retry ? askedWait(response, now()) : null,
      status,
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
