// Who said what in an event: the user, Claude Code or a tool.
import { type JsonObject, objectsOf, textOf } from '../json.ts';

// Claude Code starts turns of its own. Recent versions give such a prompt a `source`; all of them wrap its text.
const MACHINE_SOURCES: unknown[] = ['system', 'loop_wakeup', 'schedule_wakeup', 'poll_event'];
const MACHINE_WRAPPER =
  /^\s*<(task-notification|teammate-message|agent-message|cross-session-message|channel|system-reminder)[\s>]/;

const REJECTION = /^(The user doesn't want to proceed with this tool use|Permission for this tool use was denied)/;
const REASON = /^[^\n]*[Tt]he user said:\s*([\s\S]+)/;
const INTERRUPTION = /\[Request interrupted by user[^\]]*\]\s*$/;

/** The text of a prompt, if the user wrote it. */
export function userWords(payload: JsonObject): string | undefined {
  const prompt = textOf(payload.prompt);
  const byMachine = payload.agent_id || MACHINE_SOURCES.includes(payload.source) || MACHINE_WRAPPER.test(prompt ?? '');
  return byMachine ? undefined : prompt;
}

/** Reads the result that Claude Code gives the model for a call that the user turned down. */
export function rejectionIn(result: string): { reason: string | null } | undefined {
  if (!REJECTION.test(result)) return undefined;
  // Claude Code may append a note of its own.
  const reason = REASON.exec(result)?.[1]?.split('<system-reminder>')[0]?.trim();
  return { reason: reason || null };
}

export const wasInterrupted = ({ is_interrupt, error }: JsonObject): boolean =>
  is_interrupt === true || INTERRUPTION.test((textOf(error) ?? '').slice(-100));

/** A tool's result is a string or a list of blocks. */
export const resultText = (content: unknown): string =>
  textOf(content) ??
  objectsOf(content)
    .flatMap(({ text }) => textOf(text) ?? [])
    .join('\n');
