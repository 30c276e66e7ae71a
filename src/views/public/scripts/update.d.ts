/** An agent that needs the user. */
export interface Alert {
  /** The same for as long as one wait or failure lasts. */
  id: string;
  cardId: number;
  title: string;
  body: string;
}

/** Only some of the cards are sent. */
export interface Crowd {
  /** The query that they were chosen for. */
  scope: string;
  /** How many more match it, by place. */
  unsent: Record<string, number>;
}

/** The stream's fragments and rows, with the `state` event that follows them. The first has everything, and each later one what has changed. */
export interface Update {
  first: boolean;
  now: number;
  /** The assets' version. */
  version: string;
  /** The newest event in the order of commit. */
  seq: number;
  /** The `seq` of the update before, after which `rows` begin. */
  after: number;
  rows?: string;
  /** Each is an <hx-partial>, by the selector of its target. */
  fragments: Record<string, string>;
  /** The ids of the cards in each place, in order. */
  board?: Record<string, string[]>;
  alerts?: Alert[];
  /** It is in every update, and null while all cards are sent. */
  crowd: Crowd | null;
  /** With a crowd, what each filter offers: pairs of a value and its label. */
  choices?: Record<string, string[][]>;
}

/** What the service worker is sent. */
export interface Push {
  title: string;
  body: string;
  url: string;
  /** A notification replaces an earlier one with the same tag. */
  tag: string;
  /** How many agents need the user. */
  count: number;
}
