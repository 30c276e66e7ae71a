// The names of states. Rules name them too, and so they are below state/.

export const STATES = ['idle', 'processing', 'waiting', 'ended'] as const;
export const WAITING_REASONS = ['permission_prompt', 'askUserQuestion', 'plan_approval', 'elicitation'] as const;
