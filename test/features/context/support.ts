import { join } from 'node:path';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { transcriptLines } from '../../support/lines.ts';
import { appendTranscript } from '../../support/stand-in.ts';

let calls = 0;

/** The real app on a clock that tests move, and sessions that report to it as the hook script does. */
export async function contextApp({ clock = new FakeClock(), ...options } = {}) {
  const app = await testApp({ clock, ...options });
  const lines = transcriptLines(() => clock.now());

  function claude(id = 'a', { trusted = true, machineId = app.parts.machines.localId } = {}) {
    const file = join(app.user.paths.projects, '-work-shop', `${id}.jsonl`);
    async function report(name: string, fields = {}) {
      await clock.advance(1);
      const payload = { session_id: id, cwd: '/work/shop', ...fields };
      return app.parts.receive({ name, payload, machineId, trusted });
    }
    /** Resolves to what the script would print. */
    const hook = async (name: string, fields = {}) => app.parts.context.answer(await report(name, fields));
    const call = (name: string, tool_name: string, tool_input = {}, fields = {}) =>
      report(name, { tool_name, tool_input, tool_use_id: `call-${++calls}`, ...fields });
    async function write(transcript: object[]) {
      appendTranscript(file, transcript, clock.now());
      await app.parts.poller.reader.read(id, () => [file]);
    }
    return {
      report,
      hook,
      write,
      prompt: (prompt: string, fields = {}) => report('UserPromptSubmit', { prompt, ...fields }),
      succeed: (tool: string, input = {}, fields = {}) => call('PostToolUse', tool, input, fields),
      fail: (tool: string, input = {}, fields = {}) => call('PostToolUseFailure', tool, input, fields),
      compact: async () => (await hook('SessionStart', { source: 'compact' }))?.hookSpecificOutput.additionalContext,
      async use(tokens: number) {
        await clock.advance(1);
        await write([lines.call(`call-${++calls}`, 'Read', {}, { usage: { input_tokens: tokens } })]);
      },
    };
  }
  return { ...app, clock, lines, claude };
}
