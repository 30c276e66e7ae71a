// A finished card counts as seen once the user has had it in front of them, and moves when they look away.
import { all, on } from './dom.js';
import { post } from './key.js';
import { onUpdate } from './live.js';
import { toast } from './toast.js';

const FINISHED = '.card[data-group=finished]';
const GLANCE_MS = 1000;

/** @type {Map<string, string | undefined>} When each card that was in view at the last glance had finished. */
let glanced = new Map();
/** @type {Map<string, DOMStringMap>} Those that were in view at two glances in a row. */
const seen = new Map();

/** @type {{ scope: string, until: number } | undefined} */
let crowded;
onUpdate(({ crowd, now }) => {
  crowded = crowd ? { scope: crowd.scope, until: now } : undefined;
});

/** @type {(cards: DOMStringMap[], folded?: typeof crowded) => Promise<Response | undefined>} */
const markSeen = (cards, folded) =>
  post('/seen', {
    folded,
    cards: cards.map(({ agentId, stateSince }) => ({ agent_id: Number(agentId), state_since: stateSince })),
  });

/** @param {HTMLElement} card */
function isInView(card) {
  const { top, bottom, height } = card.getBoundingClientRect();
  return height > 0 && top >= 0 && bottom - height / 2 <= innerHeight;
}

function glance() {
  const inView = document.hidden || !document.hasFocus() ? [] : all(`${FINISHED}:not([data-unread])`).filter(isInView);
  for (const card of inView) {
    if (glanced.get(card.id) === card.dataset.stateSince) seen.set(card.id, { ...card.dataset });
  }
  glanced = new Map(inView.map(({ id, dataset }) => [id, dataset.stateSince]));
}

function lookAway() {
  for (const { id } of all('.card[data-unread]')) seen.delete(id);
  // If this fails the cards stay in Finished, which is the safe side.
  if (seen.size > 0) markSeen([...seen.values()]).catch(() => undefined);
  seen.clear();
}

setInterval(glance, GLANCE_MS);
addEventListener('blur', lookAway);
document.addEventListener('visibilitychange', lookAway);
on('click', '#mark-seen', async () => {
  const shown = all(`${FINISHED}:not([data-ui-hidden])`).map(({ dataset }) => dataset);
  if (!(await markSeen(shown, crowded).catch(() => undefined))?.ok) toast('Headspace could not mark these as seen.');
});
