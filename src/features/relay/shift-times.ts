// Putting a relay's times on the hub's clock.
import { isoTime } from '../../lib/text.ts';
import type { SessionView } from '../../state/view-schema.ts';

/** 0 stands for "never" on any clock. */
export const shifted = (time: number, offset: number): number => (time === 0 ? 0 : Math.max(1, time + offset));

export function shiftedView(view: SessionView, offset: number): SessionView {
  const move = (time: string): string => isoTime(shifted(Date.parse(time), offset));
  const { last_turn, ended_at, display } = view;
  return {
    ...view,
    state_since: move(view.state_since),
    started_at: move(view.started_at),
    last_active_at: move(view.last_active_at),
    ended_at: ended_at && move(ended_at),
    launch: view.launch && { ...view.launch, at: move(view.launch.at) },
    last_turn: last_turn && { ...last_turn, at: move(last_turn.at) },
    queued_prompts: view.queued_prompts.map((prompt) => ({ ...prompt, at: prompt.at && move(prompt.at) })),
    running_tools: view.running_tools.map((call) => ({ ...call, since: move(call.since) })),
    requests: view.requests.map((request) => ({ ...request, since: move(request.since) })),
    display: {
      ...display,
      since: shifted(display.since, offset),
      seen_at: shifted(display.seen_at, offset),
      unread_at: shifted(display.unread_at, offset),
      dismissed_at: shifted(display.dismissed_at, offset),
      idle_at: shifted(display.idle_at, offset),
      limits: display.limits.map((limit) => ({ ...limit, readAt: shifted(limit.readAt, offset) })),
    },
  };
}
