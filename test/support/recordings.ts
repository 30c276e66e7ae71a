import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { eventNamed } from '../../src/adapters/claude/hooks/catalogue.ts';
import { versionAtLeast } from '../../src/lib/text.ts';

const FOLDER = join(import.meta.dirname, '../recordings');
const DAY_MS = 86_400_000;

export const recordingNames = (version: string) =>
  readdirSync(join(FOLDER, version)).map((name) => basename(name, '.jsonl'));

/** A recording's steps, moved so that it begins at `start` in `home`. Hooks that we would not install are left out. */
export function loadRecording(version: string, name: string, { start, home }: { start: number; home: string }) {
  const text = readFileSync(join(FOLDER, version, `${name}.jsonl`), 'utf8');
  const recordedAt = Date.parse(JSON.parse(text.slice(0, text.indexOf('\n'))).started_at);
  const moved = (ms: number) => (Math.abs(ms - recordedAt) < DAY_MS ? ms - recordedAt + start : ms);
  const isInstalled = (event: string) => versionAtLeast(version, eventNamed(event)?.since ?? '99');
  return text
    .replaceAll('/home/dev/.claude', join(home, '.claude'))
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => new Date(moved(Date.parse(time))).toISOString())
    .replace(/(?<=":)\d{13}\b/g, (ms) => String(moved(Number(ms))))
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => JSON.parse(line))
    .filter((step) => step.kind !== 'hook' || isInstalled(step.payload.hook_event_name))
    .map((step) => ({ ...step, at: start + step.t }));
}
