/** An agent that needs the user. */
export interface Alert {
  /** The same for as long as one wait or failure lasts. */
  id: string;
  agentId: number;
  title: string;
  body: string;
}

/** One message of the stream. The first has everything, and each later one what has changed. */
export interface Update {
  first: boolean;
  now: number;
  /** The assets' version. */
  version: string;
  /** The newest event in the order of commit. */
  seq: number;
  /** HTML by the id of the element that it replaces. */
  fragments: Record<string, string>;
  /** The ids of the cards in each place, in order. */
  board?: Record<string, string[]>;
  alerts?: Alert[];
}
