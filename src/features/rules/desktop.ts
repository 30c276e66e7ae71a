import type { Notice } from '../../state/notice.ts';
import { escapeMarkup } from './markup.ts';

const APPLESCRIPT = ['on run argv', 'display notification (item 2 of argv) with title (item 1 of argv)', 'end run'];

/** The command that shows a notification. The text is only ever an argument, after the end of the options. */
export function desktopCommand({ title, message }: Notice, platform: NodeJS.Platform = process.platform): string[] {
  if (platform === 'darwin') return ['osascript', ...APPLESCRIPT.flatMap((line) => ['-e', line]), '--', title, message];
  // notify-send reads backslash escapes in the body, and the desktop then reads markup in it.
  return ['notify-send', '--app-name=Headspace', '--', title, escapeMarkup(message).replaceAll('\\', '\\\\')];
}
