// For what changes with no change to any card, such as a lane that grows. A hidden tab asks for nothing.
import { all } from './dom.js';

for (const element of all('[data-refresh-seconds]')) {
  const refresh = () => document.hidden || element.dispatchEvent(new Event('refresh'));
  setInterval(refresh, Number(element.dataset.refreshSeconds) * 1000);
  document.addEventListener('visibilitychange', refresh);
}
