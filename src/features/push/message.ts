// One Web Push message: encrypted by RFC 8291, signed by RFC 8292 and posted by RFC 8030.

import { hash } from 'node:crypto';
import { ActionFailure } from '../../lib/action-failure.ts';
import { post } from '../../lib/post.ts';
import { oneLine } from '../../lib/text.ts';
import type { Subscription } from '../../store/devices.ts';
import { webPush } from './library.ts';

/** The service worker's `Push`. */
export interface Message {
  title: string;
  body: string;
  url: string;
  tag: string;
  count: number;
}

export interface Vapid {
  subject: string;
  publicKey: string;
  privateKey: string;
}

// A service must take 4096 bytes, of which the encryption needs 103.
const LONGEST_PAYLOAD = 3993;
// A phone that is off for longer than this would mostly be told of what has been answered.
const TTL_SECONDS = 3600;
const TIMEOUT_MS = 10_000;
const SHORT_TITLE = 80;

/** One that is too large, for the standard or for this service, goes without its text and leads to the board. */
export async function sendMessage(
  subscription: Subscription,
  vapidDetails: Vapid,
  message: Message,
  now: () => number,
  stop: AbortSignal,
): Promise<void> {
  const { generateRequestDetails } = webPush();
  // A service keeps only the last message of a topic for a phone that it cannot reach.
  const topic = hash('sha256', subscription.keys.auth + message.tag, 'base64url').slice(0, 32);

  function send(payload: string): Promise<void> {
    const options = { vapidDetails, topic, TTL: TTL_SECONDS, urgency: 'high' } as const;
    const { headers, body } = generateRequestDetails(subscription, payload, options);
    return post(
      {
        url: new URL(subscription.endpoint),
        headers: new Headers(headers),
        body: new Uint8Array(body),
        timeoutMs: TIMEOUT_MS,
      },
      now,
      stop,
    );
  }

  const whole = JSON.stringify(message);
  const short = JSON.stringify({ ...message, title: oneLine(message.title, SHORT_TITLE), body: '', url: '/' });
  if (Buffer.byteLength(whole) > LONGEST_PAYLOAD) return send(short);
  return send(whole).catch((error) =>
    error instanceof ActionFailure && error.status === 413 ? send(short) : Promise.reject(error),
  );
}
