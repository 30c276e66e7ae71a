import { labelOf } from '../lib/text.ts';
import type { Attributes } from '../state/working-state.ts';

/** From a process's TMUX, TMUX_PANE and ITERM_SESSION_ID. */
export const terminalFrom = (tmux?: string, pane?: string, terminalId?: string): Attributes['terminal'] => ({
  // TMUX is the socket's path, the server's pid and a session's index.
  tmuxSocket: tmux?.match(/^(\/[^\0]*),\d+,-?\d+$/)?.[1] ?? null,
  tmuxPane: pane?.match(/^%\d+$/)?.[0] ?? null,
  terminalId: labelOf(terminalId) ?? null,
});
