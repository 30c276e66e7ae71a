import type { Turn } from './script.ts';
import { CHORES, FLAKY_TEST, GUIDE, INDEXING, MIGRATION, OFFLINE, RATE_LIMITED, SIGN_IN } from './turns.ts';

export interface Role {
  project: string;
  title: string;
  branch: string;
  model: string;
  /** The turn that a visitor finds it in, or just after. */
  turn: Turn;
  /** How long before the demo's start that turn began. */
  leadSeconds: number;
  /** How long it rests between turns. */
  restSeconds: number;
  /** Its process is gone, as after a restart of the machine. */
  isCutOff?: boolean;
  /** It works in a real repository, which has a diff to review. */
  hasCheckout?: boolean;
}

export const USUAL_AGENTS = 10;
export const MOST_AGENTS = 100;

export const inRotation = <Item>(items: Item[], index: number): Item => items[index % items.length] as Item;

const OPUS = 'claude-opus-4-5';
const SONNET = 'claude-sonnet-4-5';
const HAIKU = 'claude-haiku-4-5';

type Line = [project: string, title: string, model: string, turn: Turn, leadSeconds: number, restSeconds: number];

const LEADS: Line[] = [
  ['payments', 'Refunds table', OPUS, MIGRATION, 290, 40],
  ['search', 'Faster reindex', OPUS, INDEXING, 75, 8],
  ['admin', 'Single sign-on', SONNET, SIGN_IN, 140, 40],
  ['docs', 'New quick start', HAIKU, GUIDE, 110, 240],
  ['infra', 'Provider upgrade', SONNET, RATE_LIMITED, 100, 600],
  ['storefront', 'Flaky checkout test', SONNET, FLAKY_TEST, 3, 12],
  ['mobile', 'Offline mode', OPUS, OFFLINE, 16, 40],
  ['storefront', 'Branch review', HAIKU, inRotation(CHORES, 0), 1500, 1800],
];

// Enough for thirty agents. Two in one project would write the same files, and be warned of it.
const PROJECTS = `billing gateway analytics design-system mailer inventory cli reviews shipping tax pricing catalog
  support status blog images reports scheduler accounts partners fraud sdk`.split(/\s+/);
const TITLES = ['Branch review', 'Lint clean-up', 'Release notes'];
const PACES: [leadSeconds: number, restSeconds: number][] = [
  [5, 10],
  [400, 600],
  [10, 25],
  [2400, 3000],
];

export const castOf = (size: number): Role[] =>
  Array.from({ length: size }, (_, index) => ({
    ...roleOf(LEADS[index] ?? extra(index - LEADS.length)),
    isCutOff: index === LEADS.length - 1,
    hasCheckout: LEADS[index]?.[3] === GUIDE,
  }));

const extra = (index: number): Line => [
  inRotation(PROJECTS, index),
  inRotation(TITLES, index),
  inRotation([SONNET, OPUS], index),
  inRotation(CHORES, index),
  ...inRotation(PACES, index),
];

function roleOf([project, title, model, turn, leadSeconds, restSeconds]: Line): Role {
  return { project, title, branch: title.toLowerCase().replaceAll(' ', '-'), model, turn, leadSeconds, restSeconds };
}
