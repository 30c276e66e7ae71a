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
    // The address bar's pop-ups are pages of their own, and take a third of the time of opening a window.
    // This replaces Playwright's list, so the others are those of it that matter here.
    '--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch,AimEnabled,LensOverlay,DestroyProfileOnBrowserClose',
    ...moreArgs,
  ];
  return chromium.launch({ executablePath, args });
}
