// Claude Code's command line: which words are flags, which are their values, and which are the first prompt.

import { oneLine } from '../../lib/text.ts';
import type { LaunchRecord } from '../../state/notes.ts';

const named = (names: string): Set<string> => new Set(names.trim().split(/\s+/));

const TAKE_NONE =
  named(`--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bg --background --bare
  --brief --chrome --no-chrome -c --continue --dangerously-skip-permissions --desktop --disable-slash-commands --enable-auto-mode
  --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --ide --include-hook-events --include-partial-messages
  --init --init-only --maintenance --mcp-debug --no-session-persistence -p --print --plan-mode-required --replay-user-messages --restricted
  --safe-mode --strict-mcp-config --tmux --verbose`);
/** These take one word that has no space in it. */
const TAKE_A_NAME =
  named(`--advisor --agent --autocompact --effort --environment --fallback-model --input-format --max-budget-usd
  --max-thinking-tokens --max-turns --model --output-format --permission-mode --permission-prompt-tool --permission-prompts
  --resume-session-at --rewind-files --session-id --setting-sources --system-prompt-snapshot --teammate-mode --thinking`);
const TAKE_ONE =
  named(`--agents --append-system-prompt --append-system-prompt-file --debug-file --json-schema --managed-settings -n --name
  --plugin-dir --plugin-url --prefill --remote-control-session-name-prefix --settings --system-prompt --system-prompt-file`);
const MAY_TAKE_ONE = named(
  '--cloud -d --debug --from-pr --prompt-suggestions --remote-control -r --resume --teleport -w --worktree',
);
const TAKE_MANY =
  named(`--add-dir --allowedTools --allowed-tools --betas --channels --dangerously-load-development-channels
  --disallowedTools --disallowed-tools --file --mcp-config --tools`);

/** These choose or create a conversation, a worktree or files, which a second start must not do again. */
export const FIRST_START_ONLY =
  named(`--bg --background --cloud -c --continue --desktop --environment --file --fork-session --from-pr --init
  --init-only --maintenance --prefill -r --resume --resume-session-at --rewind-files --session-id --teleport --tmux -w --worktree`);
/** A session that ran under -p or the SDK is resumed in a terminal, which refuses these. */
export const WITHOUT_TERMINAL_ONLY =
  named(`-p --print --fallback-model --forward-subagent-text --include-hook-events --include-partial-messages --input-format
  --json-schema --max-budget-usd --max-turns --no-session-persistence --output-format --permission-prompt-tool --replay-user-messages`);
/** These can only take something away. */
export const FORBIDDING = named(
  '--disallowedTools --disallowed-tools --restricted --safe-mode --strict-mcp-config --tools',
);
/** Limits that Claude Code keeps only under -p. */
export const HEADLESS_LIMITS = named('--max-budget-usd --max-turns --permission-prompt-tool');
/** Their values are paths, unless they are JSON. */
export const TAKE_PATHS = named(
  '--add-dir --agents --append-system-prompt-file --mcp-config --plugin-dir --settings --system-prompt-file',
);

/** Each flag with its values, without the prompt. Words that the system has split at spaces are read only where they cannot mislead. */
export function flagsIn(words: string[], isSplitAtSpaces: boolean): LaunchRecord['flags'] {
  const flags: string[][] = [];
  const rest = [...words];
  const hasValue = (): boolean => rest[0] !== undefined && !isFlag(rest[0]);
  for (let word = rest.shift(); word !== undefined && word !== '--'; word = rest.shift()) {
    if (!isFlag(word)) {
      if (isSplitAtSpaces && rest.some(isFlag))
        return { unreadable: 'this system does not tell where its first prompt ends' };
      continue;
    }
    const [name = '', attached] = word.startsWith('--') ? word.split(/=(.*)/s, 2) : splitShort(word);
    const isFreeText = TAKE_ONE.has(name) || TAKE_MANY.has(name);
    const flag = attached === undefined ? [name] : [name, attached];
    if (
      attached === undefined &&
      (TAKE_A_NAME.has(name) || TAKE_ONE.has(name) || TAKE_MANY.has(name) || (MAY_TAKE_ONE.has(name) && hasValue()))
    )
      flag.push(rest.shift() ?? '');
    while (TAKE_MANY.has(name) && attached === undefined && hasValue()) flag.push(rest.shift() ?? '');
    const isKnown = isFreeText || [TAKE_NONE, TAKE_A_NAME, MAY_TAKE_ONE].some((names) => names.has(name));
    if (!isKnown && (attached === undefined || isSplitAtSpaces) && hasValue())
      return { unreadable: `it is not known whether ${oneLine(name, 60)} takes a value` };
    // One plain word with nothing after it but a flag is sure to be the whole value.
    if (
      isSplitAtSpaces &&
      isFreeText &&
      (flag.length > 2 || hasValue() || !/^[\w./:@,*()-]+$/.test(flag[1] ?? '') || /\([^)]*$/.test(flag[1] ?? ''))
    )
      return { unreadable: `this system does not tell where the value of ${name} ends` };
    if (!isKnown && !name.startsWith('--')) return { unreadable: `${oneLine(name, 60)} is not a known flag` };
    flags.push(flag);
  }
  return flags;
}

const isFlag = (word: string): boolean => word.length > 1 && word.startsWith('-');

/** `-wname` is `-w name`. */
const splitShort = (word: string): string[] =>
  word.length > 2 && !TAKE_NONE.has(word.slice(0, 2)) ? [word.slice(0, 2), word.slice(2)] : [word];

/** A flag as words again. A value is attached where it could be taken for a flag, or where the flag is not known to take one. */
export function wordsOf([name = '', ...values]: string[]): string[] {
  const isSure = [TAKE_A_NAME, TAKE_ONE, TAKE_MANY].some((names) => names.has(name));
  return values.length === 1 && !isSure && name.startsWith('--') ? [`${name}=${values[0]}`] : [name, ...values];
}
