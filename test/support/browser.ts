import type { Browser, BrowserContextOptions } from 'playwright-core';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { launchChromium } from './chromium.ts';

/** It serves a worker's test files in turn, and ends with the worker. */
let shared: Promise<Browser> | undefined;

/** The function that this gives opens a page in a profile of its own. `launch` starts a browser for this file alone. */
export function useBrowser(launch?: () => Promise<Browser>) {
  let browser: Browser;
  beforeAll(async () => {
    if (!launch) shared ??= launchChromium();
    browser = await (launch?.() ?? shared);
  });
  afterAll(() => launch && browser?.close());
  return async (url: string, options: BrowserContextOptions = {}) => {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    onTestFinished(() => context.close());
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
}
