import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { eventNamed } from '../../src/adapters/claude/hooks/catalogue.ts';
import { versionAtLeast } from '../../src/lib/text.ts';

export const RECORDINGS = join(import.meta.dirname, '../recordings');
const DAY_MS = 86_400_000;

export const recordingNames = (version: string) =>
  readdirSync(join(RECORDINGS, version)).map((name) => basename(name, '.jsonl'));

export const OTHER_CLIS = ['codex-0.177.3', 'gemini-0.72.0'];

/** Where a step's transcript line goes, and whose it is. */
export const transcriptOf = ({ path, file, session_id }, home: string) =>
  file
    ? { file: join(home, file), id: session_id }
    : { file: join(home, '.claude', path), id: basename(path.split('/')[2], '.jsonl') };

/** A recording's steps, moved so that it begins at `start` in `home`. Hooks that we would not install are left out. */
export function loadRecording(version: string, name: string, { start, home }: { start: number; home: string }) {
  const text = readFileSync(join(RECORDINGS, version, `${name}.jsonl`), 'utf8');
  const recordedAt = Date.parse(JSON.parse(text.slice(0, text.indexOf('\n'))).started_at);
  const moved = (ms: number) => (Math.abs(ms - recordedAt) < DAY_MS ? ms - recordedAt + start : ms);
  const isInstalled = (event: string) => versionAtLeast(version, eventNamed(event)?.since ?? '99');
  return text
    .replace(/\/home\/dev\/(\.claude|\.codex|\.gemini)/g, (_, folder) => join(home, folder))
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => new Date(moved(Date.parse(time))).toISOString())
    .replace(/(?<=":)\d{13}\b/g, (ms) => String(moved(Number(ms))))
    .replace(/(?<=(At|_at)":)\d{10}\b/g, (seconds) => String(Math.floor(moved(seconds * 1000) / 1000)))
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => JSON.parse(line))
    .filter((step) => step.kind !== 'hook' || step.cli || isInstalled(step.payload.hook_event_name))
    .map((step) => ({ ...step, at: start + step.t }));
}
