import { basename } from 'node:path';
import { shellWord } from '../../lib/shell.ts';
import type { Launch } from '../adapter.ts';
import { lineIn, programInTerminal, promptWords, recordedFlags, recordOf, resumeFolder } from '../launching.ts';
import { typeable } from '../prompt-text.ts';

const MODES = [
  { name: 'default', label: 'As Codex is set up', flags: [] },
  { name: 'readOnly', label: 'Read only', flags: ['--sandbox', 'read-only'] },
  { name: 'autoReview', label: 'Approve for me', flags: ['--approve-for-me'] },
  { name: 'dontAsk', label: 'Deny what leaves the sandbox', flags: ['--ask-for-approval', 'never'] },
  {
    name: 'bypassPermissions',
    label: 'Skip approvals and the sandbox',
    flags: ['--dangerously-bypass-approvals-and-sandbox'],
    skipsPermissions: true,
  },
];

export const UNASKED_MODES = new Map([
  ['autoReview', 'approves for you'],
  ['dontAsk', 'never asks'],
  ['bypassPermissions', 'no sandbox'],
]);

// Codex itself keeps a conversation's model and permissions. These are about the process.
const KEPT_FLAGS = new Map<string, 0 | 1>([
  ['--no-daemon', 0],
  ['--profile', 1],
  ['-p', 1],
  ['--config', 1],
  ['-c', 1],
  ['--enable', 1],
  ['--disable', 1],
]);

const flagsOf = (mode: string | undefined): string[] => MODES.find(({ name }) => name === mode)?.flags ?? [];

export const launch: Launch = {
  modes: MODES,
  models: [],
  namesItself: true,

  start({ cwd, prompt, model, permission_mode: mode }, around) {
    const flags = [...flagsOf(mode), ...(model ? ['--model', model] : [])];
    return {
      command: [programInTerminal('codex', around), ...flags, ...promptWords(prompt && typeable(prompt))],
      directory: cwd,
      detaches: false,
    };
  },

  resume(session, { transcript, prompt }, around) {
    const directory = resumeFolder(session, transcript);
    const mode = session.attributes.permissionMode === 'readOnly' ? flagsOf('readOnly') : [];
    const flags = [...(recordedFlags(session) ?? []), ...mode];
    const command = [
      programInTerminal('codex', around),
      'resume',
      ...flags,
      '--',
      session.id,
      ...(prompt ? [typeable(prompt)] : []),
    ];
    return { command, directory, detaches: false };
  },

  isResuming: (args, id) => basename(args[0] ?? '') !== 'tmux' && args.includes('resume') && args.includes(id),

  questionOn(screen) {
    if (/trust (this folder|the contents of this directory)/i.test(screen))
      return 'Codex asks whether you trust this folder.';
    return /^\s*[›>] 1\. /m.test(screen) ? 'Codex asks something before it begins.' : undefined;
  },

  record: (origin) => recordOf(origin, KEPT_FLAGS),
  resumeFrom: ({ attributes }) => ({ directory: attributes.trustedCwd ?? null }),
  resumeLine: (id, { directory }) => lineIn(directory, `codex resume ${shellWord(id)}`),
};
