import { renderUnicodeCompact } from 'uqr';
import { pathsFor } from '../config/paths.ts';
import { askServer } from './client.ts';

// A camera needs dark on light, whatever the terminal's theme. uqr draws the light parts.
const WHITE_ON_BLACK = '\u001b[38;5;231;48;5;16m';
const RESET = '\u001b[0m';

export async function pair(): Promise<void> {
  const link = await askServer<{ url: string; expires_at: string }>(
    pathsFor(process.env),
    'POST',
    '/api/pairing-links',
  );
  const lines = renderUnicodeCompact(link.url, { border: 4 }).split('\n');
  for (const line of lines) console.log(process.stdout.isTTY ? WHITE_ON_BLACK + line + RESET : line);
  const minutes = Math.round((Date.parse(link.expires_at) - Date.now()) / 60_000);
  console.log(
    `Scan this with the phone's camera. It signs one browser in, once, within ${minutes} minutes:\n${link.url}`,
  );
}
