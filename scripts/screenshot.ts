// Makes the README's picture from the demo:  npm run screenshot
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { shippedFile } from '../src/config/paths.ts';
import { launchChromium } from '../test/support/chromium.ts';

const file = shippedFile('docs/dashboard.png');
const demo = execa(process.execPath, [shippedFile('bin/headspace.js'), 'demo', '--port', '0'], { stderr: 'inherit' });
try {
  await photograph(await signInLink());
  console.log(`Wrote ${file}`);
} finally {
  demo.kill();
  await demo;
}

async function signInLink(): Promise<string> {
  for await (const line of createInterface(demo.stdout)) {
    const link = /http\S+\/sign-in\S+/.exec(line)?.[0];
    if (link) return link;
  }
  throw new Error('The demo ended before it gave a sign-in link.');
}

async function photograph(link: string): Promise<void> {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1840, height: 1150 }, deviceScaleFactor: 1.5 });
    await page.goto(link);
    // The last of the sample agents to get going.
    await page.locator('.card', { hasText: 'npx playwright test' }).waitFor();
    // A request's buttons are dimmed for a moment after it appears or moves.
    await page.locator('[data-decision][aria-disabled]').first().waitFor({ state: 'detached' });
    await page.screenshot({ path: file, animations: 'disabled' });
  } finally {
    await browser.close();
  }
}
