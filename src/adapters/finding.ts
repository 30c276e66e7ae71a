import { messageOf } from '../lib/errors.ts';

/** What one check saw. A `warning` leaves Headspace working; a `failure` does not, or not fully. */
export type Finding = { level: 'ok'; text: string } | { level: 'warning' | 'failure'; text: string; remedy: string };

export const ok = (text: string): Finding => ({ level: 'ok', text });

export const warning = (text: string, remedy: string): Finding => ({ level: 'warning', text, remedy });

export const failure = (text: string, remedy: string): Finding => ({ level: 'failure', text, remedy });

export const hasFailed = (findings: Finding[]): boolean => findings.some(({ level }) => level === 'failure');

/** A check that throws is a failure, with this remedy. */
export function attempt(remedy: string, check: () => Finding[]): Finding[] {
  try {
    return check();
  } catch (error) {
    return [failure(messageOf(error), remedy)];
  }
}
