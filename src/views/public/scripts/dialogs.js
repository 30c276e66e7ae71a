// What all dialogs with a form share. htmx posts them.
import { on, one, setText } from './dom.js';
import { toast } from './toast.js';

on('click', '[data-why]', ({ dataset }) => toast(dataset.why ?? ''));
on('click', 'button[data-closes]', (button) => button.closest('dialog')?.close());
on('htmx:config:request', 'dialog form', (form) => setText(one('[role=alert]', form), ''));
on('htmx:finally:request', 'dialog form', (form, { detail }) => {
  if ((detail.ctx.response?.status ?? 500) >= 400 || !('closes' in form.dataset)) return;
  delete form.dataset.keeps;
  form.closest('dialog')?.close();
});
