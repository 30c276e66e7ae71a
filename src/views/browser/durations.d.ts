export function shortDuration(ms: number): string;
export function longDuration(ms: number): string;
