import { randomUUID } from 'node:crypto';
import { createErrorLog } from './errors.js';
import { fieldsOf, isFields, isText, messageOf, parseFields } from './fields.js';
import { createLineFilter, MARK } from './line-filter.js';
import { createSessions, failureIn } from './sessions.js';
import { httpTransport, print } from './transports.js';

/** @import { Fields } from './fields.js' */
/** @import { Stamp } from './transports.js' */
/** @import { Outcome } from '../index.js' */

/** @type {typeof import('../index.js').createPipe} */
export function createPipe(options = {}) {
  const { session = randomUUID(), cwd = process.cwd(), output = print } = options;
  const errors = createErrorLog(options);
  const transport = httpTransport(options, errors);
  const sessions = createSessions(transport, errors);
  const steps = createSteps(sessions.report);

  const filter = createLineFilter((line) => {
    const { headspace: stamp, ...fields } = parseFields(line);
    const { hook_event_name, type, name, input, path } = fields;
    const about = { session_id: fields.session_id ?? session, cwd: fields.cwd ?? cwd };
    if (isText(hook_event_name)) sessions.report({ ...fields, session_id: about.session_id }, stampIn(stamp));
    else if (type === 'tool_call' && isText(name)) steps.begin(about, name, input);
    else if (type === 'file_written' && isText(path)) steps.wrote(about, path);
    else {
      if (type === 'tool_call') errors.drop(1, 'expected text in the "name" of a tool_call line');
      if (type === 'file_written') errors.drop(1, 'expected text in the "path" of a file_written line');
      if (line.startsWith(MARK)) errors.drop(1, 'its line was cut short, or mixed with other output');
      return false;
    }
    return true;
  }, errors);

  /** @param {() => Buffer} sift */
  async function passOn(sift) {
    try {
      const bytes = sift();
      if (bytes.length > 0) await output(bytes);
    } catch (error) {
      errors.say(`Cannot pass output on: ${messageOf(error)}.`);
    }
  }

  return {
    async write(chunk) {
      await passOn(() => filter.write(chunk));
      await transport.room();
    },
    async close(outcome = {}) {
      const passed = passOn(filter.end);
      steps.finish(outcome);
      const [receipt] = await Promise.all([sessions.close(outcome), passed]);
      return receipt;
    },
  };
}

/**
 * Turns the short forms into tool events. A step has no end of its own: it runs until the next one begins.
 * @param {(payload: Fields) => void} report
 */
function createSteps(report) {
  /** @type {Map<unknown, Fields | undefined>} The running step of each session that has had any. */
  const running = new Map();

  /** @type {(about: Fields, tool_name: string, tool_input: Fields) => Fields} */
  function start(about, tool_name, tool_input) {
    const step = { ...about, tool_name, tool_input, tool_use_id: `step_${randomUUID()}` };
    report({ ...step, hook_event_name: 'PreToolUse' });
    return step;
  }

  /** @type {(step: Fields | undefined, error?: string) => void} */
  function complete(step, error) {
    if (step) report({ ...step, hook_event_name: error ? 'PostToolUseFailure' : 'PostToolUse', error });
  }

  return {
    /** @type {(about: Fields, tool: string, input: unknown) => void} */
    begin(about, tool, input) {
      complete(running.get(about.session_id));
      // A card shows a description, whatever the tool.
      const fields = isText(input) ? { description: input } : isFields(input) ? input : { input };
      running.set(about.session_id, start(about, tool, fields));
    },
    /** @type {(about: Fields, file_path: string) => void} */
    wrote(about, file_path) {
      const step = running.get(about.session_id);
      // A Write or an Edit is over once its file is written. Any other tool may write several and go on.
      const isOver = /^(Write|Edit)$/.test(`${step?.tool_name}`) && fieldsOf(step?.tool_input).file_path === file_path;
      complete(isOver ? step : start(about, 'Write', { file_path }));
      running.set(about.session_id, isOver ? undefined : step);
    },
    /** @param {Outcome} outcome */
    finish(outcome) {
      const failure = failureIn(outcome);
      for (const [session_id, step] of running) {
        complete(step, failure?.error_details);
        if (!failure) report({ session_id, hook_event_name: 'Stop' });
      }
      running.clear();
    },
  };
}

/** @type {(value: unknown) => Stamp | undefined} */
function stampIn(value) {
  const { id, at } = fieldsOf(value);
  const isValid = isText(id) && /^[\w-]{1,50}$/.test(id) && typeof at === 'number' && at >= 1 && at < 1e14;
  return isValid ? { id, at } : undefined;
}
