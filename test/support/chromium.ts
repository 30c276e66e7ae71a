import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';

const MAC_APPS = [
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
];

export function launchChromium(moreArgs: string[] = []) {
  const onPath = ['chromium', 'google-chrome', 'chromium-browser'].flatMap((name) =>
    (process.env.PATH ?? '').split(':').map((folder) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? [...onPath, ...MAC_APPS].find((path) => existsSync(path));
  if (!executablePath) throw new Error('Chromium was not found. Install it, or name it in CHROMIUM.');
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    ...moreArgs,
  ];
  return chromium.launch({ executablePath, args });
}
