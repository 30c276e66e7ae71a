import { createErrorLog } from './errors.js';
import { fieldsOf } from './fields.js';
import { createSessions } from './sessions.js';
import { httpTransport, stdoutTransport } from './transports.js';

/** @import { Fields } from './fields.js' */
/** @import { HookPayload, Hooks } from '../index.js' */

const HOOKED_EVENTS = `SessionStart SessionEnd UserPromptSubmit Stop StopFailure Interrupt PreToolUse PostToolUse
  PostToolUseFailure PostToolBatch PermissionRequest PermissionDenied Elicitation ElicitationResult SubagentStart
  SubagentStop PreCompact PostCompact TaskCreated TaskCompleted`.split(/\s+/);

/** @type {typeof import('../index.js').createReporter} */
export function createReporter(options = {}) {
  const errors = createErrorLog(options);
  const sessions = createSessions((options.stdout ? stdoutTransport : httpTransport)(options, errors), errors);
  const hook = async (/** @type {HookPayload} */ input) => {
    sessions.report({ ...input });
    return {};
  };
  const hooksAfter = (/** @type {Fields} */ theirs) => {
    const both = HOOKED_EVENTS.map((name) => [name, [theirs[name] ?? [], { hooks: [hook] }].flat()]);
    return /** @type {Hooks} */ ({ ...theirs, ...Object.fromEntries(both) });
  };

  return {
    hooks: hooksAfter({}),
    options(given) {
      const { hooks, canUseTool } = fieldsOf(given);
      if (typeof canUseTool !== 'function') return { ...given, hooks: hooksAfter(fieldsOf(hooks)) };
      // No hook fires between a permission's answer and the end of its tool, so the card would go on waiting.
      const reportingAnswer = async (/** @type {unknown[]} */ ...args) => {
        const answer = await canUseTool(...args);
        const { behavior } = fieldsOf(answer);
        if (behavior) sessions.answered({ tool_name: args[0], tool_use_id: fieldsOf(args[2]).toolUseID, behavior });
        return answer;
      };
      return { ...given, hooks: hooksAfter(fieldsOf(hooks)), canUseTool: reportingAnswer };
    },
    async *watch(messages) {
      const ids = new Set();
      let failure;
      try {
        for await (const message of messages) {
          const fields = fieldsOf(message);
          ids.add(fields.session_id);
          if (fields.type === 'result') sessions.endTurn(fields.session_id, unhookedEnding(fields));
          yield message;
        }
      } catch (error) {
        failure = error;
        throw error;
      } finally {
        await sessions.end({ error: failure }, ids);
      }
    },
    close: sessions.close,
  };
}

/**
 * A turn that runs into a limit, or that a hook stops, ends with no hook of its own. The others are left to their
 * hooks, because an app may read their results only after the next turn has begun.
 * @param {Fields} result
 */
function unhookedEnding({ subtype, terminal_reason: reason = 'completed', num_turns, errors }) {
  if (num_turns !== 0 && /^(completed|api_error|aborted)/.test(String(reason))) return undefined;
  if (subtype === 'success') return { hook_event_name: 'Stop' };
  return { hook_event_name: 'StopFailure', error: subtype, error_details: [errors].flat().join('\n') };
}
