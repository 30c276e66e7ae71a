/** What one check saw. A `warning` leaves Headspace working; a `failure` does not, or not fully. */
export type Finding = { level: 'ok'; text: string } | { level: 'warning' | 'failure'; text: string; remedy: string };

export const ok = (text: string): Finding => ({ level: 'ok', text });

export const warning = (text: string, remedy: string): Finding => ({ level: 'warning', text, remedy });

export const failure = (text: string, remedy: string): Finding => ({ level: 'failure', text, remedy });

export const hasFailed = (findings: Finding[]): boolean => findings.some(({ level }) => level === 'failure');
