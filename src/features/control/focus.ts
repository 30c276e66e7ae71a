// Bringing a session's terminal to the front.
import { execa } from 'execa';
import type { Environment } from '../../config/paths.ts';
import { HttpError } from '../../lib/errors.ts';
import { findOnPath } from '../../lib/executable.ts';
import type { JsonObject } from '../../lib/json.ts';
import { oneLine } from '../../lib/text.ts';
import type { Pane, Tmux } from '../../lib/tmux.ts';
import type { SessionState } from '../../state/working-state.ts';

// What to look for is an argument, so nothing of a session's ever becomes script.
const SELECT_IN_ITERM = `on run {wanted}
  if application id "com.googlecode.iterm2" is not running then error "iTerm2 is not running"
  tell application id "com.googlecode.iterm2"
    repeat with aWindow in windows
      repeat with aTab in tabs of aWindow
        repeat with aSession in sessions of aTab
          if unique id of aSession is wanted or tty of aSession is wanted then
            select aWindow
            select aTab
            select aSession
            activate
            return
          end if
        end repeat
      end repeat
    end repeat
  end tell
  error "no tab shows this session"
end run`;

/** ITERM_SESSION_ID is the tab's position, a colon and the id that AppleScript knows. */
const itermIdOf = ({ attributes }: SessionState): string | undefined =>
  /^w\d+t\d+p\d+:([0-9A-F]{8}[0-9A-F-]{28})$/i.exec(attributes.terminal?.terminalId ?? '')?.[1];

export function whyNoItermJump(session: SessionState, env: Environment): string | undefined {
  if (!itermIdOf(session)) return 'This session runs in neither tmux nor iTerm2.';
  return findOnPath('osascript', env.PATH) ? undefined : "osascript, which drives iTerm2, is not on Headspace's PATH.";
}

export async function jumpToIterm(session: SessionState, env: Environment, wanted = itermIdOf(session)): Promise<void> {
  const why = whyNoItermJump(session, env);
  if (why) throw new HttpError(409, why);
  const options = { input: SELECT_IN_ITERM, env, extendEnv: false, timeout: 10_000, reject: false };
  const { failed, stderr } = await execa('osascript', ['-', String(wanted)], options);
  if (failed) throw new HttpError(409, `iTerm2 could not show the tab: ${oneLine(stderr || 'it did not answer')}.`);
}

/** Resolves to a `detail` if the pane was selected but may not be in view. */
export async function jumpToPane(session: SessionState, tmux: Tmux, pane: Pane, env: Environment): Promise<JsonObject> {
  const clients = await tmux.clients();
  const client = clients.find(({ sessionId }) => sessionId === pane.sessionId) ?? clients[0];
  await tmux.select(pane, client);
  if (!client) return { detail: `The pane is selected, but no terminal is attached to "${pane.target.session}".` };
  if (whyNoItermJump(session, env)) return {};
  // In tmux the id is of whichever tab started the server, so the tab is found by the client's tty.
  return jumpToIterm(session, env, client.tty).then(
    () => ({}),
    (error: Error) => ({ detail: `The pane is selected. ${error.message}` }),
  );
}
