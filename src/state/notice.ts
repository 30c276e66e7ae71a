// What is sent out when something happens, and where to.

import type { When } from '../config/rules.ts';
import type { Signal } from '../lib/signal.ts';
import type { EventJson, SessionView } from './view-schema.ts';

export const SESSION_FIELDS = [
  'session_id',
  'agent_id',
  'machine',
  'project',
  'cwd',
  'title',
  'branch',
  'state',
  'waiting_reason',
  'state_since',
  'context',
] as const;

export type Notice = {
  version: 1;
  /** The same on every attempt, so that a receiver can tell a repeat. */
  id: string;
  rule: string;
  at: string;
  title: string;
  message: string;
  urgent: boolean;
  /** The page on which it can be answered, or read about. */
  url: string;
  session: Pick<SessionView, (typeof SESSION_FIELDS)[number]> | null;
  event: EventJson | null;
};

/** Where the notices of one queue go: what a rule does, or a browser that takes pushes. */
export interface Target {
  kind: 'webhook' | 'command' | 'desktop' | 'push';
  /** It keeps its queue for as long as this and its kind stay the same. */
  name: string;
  /** How a problem's message begins. */
  label: string;
  when: When;
  /** All else that it was made from. A target whose settings change is started afresh. */
  settings: unknown;
  /** Nothing is sent before this time. */
  heldUntil?(): number;
  /** Rejects with an ActionFailure. */
  send(notice: Notice, stop: AbortSignal): Promise<void>;
}

/** Targets that no rule names, and that come and go. */
export interface MoreTargets {
  targets(): Target[];
  /** Tells that the targets, or the times until which they are held, have changed. */
  changed: Signal;
}
