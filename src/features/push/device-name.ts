// A browser names several others in its User-Agent, so the first match counts.
const BROWSERS = {
  Edge: /Edg\w*\//,
  Opera: /OPR\//,
  'Samsung Internet': /SamsungBrowser\//,
  Firefox: /Firefox\/|FxiOS\//,
  Chrome: /Chrome\/|CriOS\//,
  Safari: /AppleWebKit\//,
};
const SYSTEMS = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  ChromeOS: /CrOS/,
  Mac: /Macintosh/,
  Windows: /Windows/,
  Linux: /Linux/,
};

/** Such as "Chrome on Android". */
export function nameFrom(userAgent = ''): string {
  const [browser = 'A browser', system] = [BROWSERS, SYSTEMS].map(
    (patterns) => Object.entries(patterns).find(([, pattern]) => pattern.test(userAgent))?.[0],
  );
  return system ? `${browser} on ${system}` : browser;
}
