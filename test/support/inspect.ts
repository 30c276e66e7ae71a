import { AxeBuilder } from '@axe-core/playwright';
import type { Page } from 'playwright-core';

export const HOSTILE = '<img src=x onerror=alert(1)><b hx-get="/x" hx-trigger="load">"\'\x1b[31m\u202e\rend';
export const HOSTILE_AS_SHOWN = '<img src=x onerror=alert(1)><b hx-get="/x" hx-trigger="load">"\'␛[31m‹U+202E›␍end';
export const VERY_LONG = `${'W'.repeat(300)} ${'and so on '.repeat(60)}`;

export const textsOf = async (page: Page, selector: string) =>
  (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim());

export const openEverything = (page: Page) =>
  page.locator('details').evaluateAll((all) => all.map((details) => details.toggleAttribute('open', true)));

export const sidewaysOverflow = (page: Page) => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

const COLOUR_RULES = ['color-contrast', 'link-in-text-block'];

/** What axe finds in the light theme, then in the dark one, which differs only in its colours. */
export async function violations(page: Page) {
  const found = [];
  for (const colorScheme of ['light', 'dark'] as const) {
    await page.emulateMedia({ colorScheme });
    // Describing every element that passes would take most of the time.
    const axe = new AxeBuilder({ page }).options({ resultTypes: ['violations'] }).setLegacyMode();
    const { violations } = await (colorScheme === 'light' ? axe : axe.withRules(COLOUR_RULES)).analyze();
    found.push(...violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html}`)));
  }
  return found;
}
