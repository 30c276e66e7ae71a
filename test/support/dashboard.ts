import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import type { BrowserContextOptions, Locator, Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { useBrowser } from './browser.ts';

/** Like `useBrowser`, but a page is ready once its stream is, and a script error or CSP violation fails the test. */
export function useDashboard(launch = undefined) {
  const open = useBrowser(launch);
  return async (url: string, options: BrowserContextOptions = {}, prepare?: (page: Page) => Promise<unknown>) => {
    const page = await open('about:blank', options);
    const faults: string[] = [];
    page.context().on('weberror', (error) => faults.push(String(error.error())));
    page.context().on('console', (message) => /Security Policy/.test(message.text()) && faults.push(message.text()));
    onTestFinished(() => expect(faults).toEqual([]));
    await prepare?.(page);
    return visit(page, url);
  };
}

export async function visit(page: Page, url: string) {
  await page.goto(url);
  await page.waitForSelector('html[data-connection=open]');
  return page;
}

export const cardOf = (page: Page, sessionId: string) => page.locator(`.card[data-session-id="${sessionId}"]`);

export const untilState = (page: Page, sessionId: string, state: string) =>
  page.waitForSelector(`.card[data-session-id="${sessionId}"][data-state=${state}]`, { state: 'attached' });

/** Asserts, as often as it takes, on what an element shows. */
export const textIn = (element: Locator) => expect.poll(async () => (await element.innerText()).replace(/\s+/g, ' '));

/** The session ids in each place that is shown, in order. */
export const boardOf = (page: Page) =>
  page.$$eval('[data-place]:not([hidden])', (places) =>
    Object.fromEntries(
      places.map((place) => [
        place.dataset.place,
        [...place.querySelectorAll('.card:not([data-ui-hidden])')].map((card) => card.dataset.sessionId),
      ]),
    ),
  );

/** A headless browser shows all its tabs, so this tells a page what a real one would. */
export const setHidden = (page: Page, hidden: boolean) =>
  page.evaluate((value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'));
  }, hidden);

/** A loopback relay in front of a server, which counts what the server sends and can fall silent. */
export async function wireTo(url: string) {
  const pairs: [Socket, Socket][] = [];
  let bytes = 0;
  const relay = createServer((browser) => {
    const server = connect(Number(new URL(url).port), '127.0.0.1');
    server.on('data', (chunk) => {
      bytes += chunk.length;
    });
    for (const socket of [browser, server]) socket.on('error', () => socket.destroy());
    browser.pipe(server).pipe(browser);
    pairs.push([browser, server]);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of pairs.flat()) socket.destroy();
    relay.close();
  });
  return {
    url: `http://127.0.0.1:${relay.address().port}`,
    bytes: () => bytes,
    /** The open connections carry nothing more, and neither end is told, as after a night's sleep. */
    goSilent() {
      for (const [browser, server] of pairs) server.unpipe(browser);
    },
  };
}
