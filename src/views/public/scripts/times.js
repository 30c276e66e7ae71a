import { longDuration, shortDuration } from '../durations.js';
import { all, setText } from './dom.js';

const TIME = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const DAY = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });

// Ages are told by the server's clock, which a phone's need not match.
let ahead = Number(document.documentElement.dataset.now) - Date.now();

/** @param {number} now */
export function setServerTime(now) {
  ahead = now - Date.now();
}

/** @param {Element} time */
const momentOf = (time) => new Date(time.getAttribute('datetime') ?? 0);

function localiseTimes() {
  const today = new Date(Date.now() + ahead).toDateString();
  for (const time of all('time[data-clock]:not([title])')) {
    const at = momentOf(time);
    const isToday = at.toDateString() === today;
    const clock = TIME.format(at).slice(0, isToday && time.dataset.clock !== 'minutes' ? 8 : 5);
    setText(time, isToday ? clock : `${DAY.format(at)} ${clock}`);
    time.title = at.toString();
  }
}

export function tick() {
  if (document.hidden) return;
  for (const time of all('time[data-since]')) {
    const format = time.dataset.since === 'long' ? longDuration : shortDuration;
    setText(time, format(Date.now() + ahead - momentOf(time).getTime()));
  }
}

setInterval(tick, 1000);
document.addEventListener('visibilitychange', tick);
document.addEventListener('htmx:after:swap', localiseTimes);
localiseTimes();
