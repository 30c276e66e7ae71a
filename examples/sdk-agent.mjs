// An Agent SDK agent that shows on the dashboard. It may read and write files in the current directory.
//
//   node sdk-agent.mjs "Write a haiku into haiku.txt"                    reports over HTTP
//   headspace pipe -- node sdk-agent.mjs --stdout "Write a haiku …"      reports on stdout, as from a sandbox
import { parseArgs } from 'node:util';
import { query } from '@anthropic-ai/claude-agent-sdk';
import { createReporter } from 'headspace/sdk';

const { values, positionals } = parseArgs({ options: { stdout: { type: 'boolean' } }, allowPositionals: true });
const prompt = positionals.join(' ') || 'Write a haiku about waiting into haiku.txt';

const headspace = createReporter({ stdout: values.stdout });
const run = query({ prompt, options: headspace.options({ permissionMode: 'acceptEdits', maxTurns: 10 }) });

for await (const message of headspace.watch(run)) {
  if (message.type === 'result' && message.subtype === 'success') console.log(message.result);
}
