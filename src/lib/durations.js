// The server prints these and the page keeps them ticking, so both take them from here.

/**
 * "3s", from a minute "3m", from an hour "3h".
 * @param {number} ms
 */
export function shortDuration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)}m` : `${Math.floor(seconds / 3600)}h`;
}

/**
 * The same, with the minutes after an hour: "32h 38m".
 * @param {number} ms
 */
export const longDuration = (ms) =>
  ms < 3_600_000 ? shortDuration(ms) : `${shortDuration(ms)} ${Math.floor(ms / 60_000) % 60}m`;
