const NAMES = new Map([
  ['five_hour', '5-hour'],
  ['seven_day', 'weekly'],
  ['spend_limit', 'spending'],
]);

/** What comes before the word "limit". */
export const limitName = (kind: string): string => NAMES.get(kind) ?? kind.replaceAll('_', ' ');
