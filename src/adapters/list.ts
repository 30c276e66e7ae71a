import type { Environment } from '../config/paths.ts';
import { Adapters } from './adapters.ts';
import { claudeAdapter } from './claude/index.ts';
import { codexAdapter } from './codex/index.ts';
import { geminiAdapter } from './gemini/index.ts';

/** A new CLI is a folder beside this file, and a line here. */
export const adaptersFor = (env: Environment): Adapters =>
  new Adapters([
    // Hooks that name no CLI go to the first.
    claudeAdapter(env),
    codexAdapter(env),
    geminiAdapter(env),
  ]);
