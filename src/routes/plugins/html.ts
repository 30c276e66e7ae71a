import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { commandLine } from '../../config/command-line.ts';
import { groupOf } from '../../state/board.ts';
import { assetVersion } from '../../views/assets.ts';
import { limitGauges } from '../../views/limits.ts';
import { render } from '../../views/render.ts';
import type { Parts } from '../parts.ts';
import { inPageWording } from './errors.ts';

type Deps = Pick<Parts, 'env' | 'clock' | 'demo' | 'tracker' | 'adapters' | 'control' | 'limits'>;

export interface Page {
  template: string;
  title: string;
  tab?: 'agents' | 'logging' | 'history' | 'insights';
  /** The modules of public/scripts that it needs, beside those of the frame. */
  scripts?: string[];
  /** The template's `it`, to which `now` and `commandFor` are added. */
  data: object;
}

interface PageSender {
  /** Route options for a page: it only reads, and an error is a page too. */
  options: {
    config: { access: 'read' };
    errorHandler(error: FastifyError, request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply>;
  };
  /** A template inside the frame that all pages share. */
  page(reply: FastifyReply, page: Page): Promise<FastifyReply>;
  /** A template alone. */
  fragment(reply: FastifyReply, template: string, data: object): Promise<FastifyReply>;
  /** For a visitor who may not read yet, so its frame says nothing about the sessions. */
  signIn(reply: FastifyReply): Promise<FastifyReply>;
}

export function pageSender(deps: Deps): PageSender {
  const { clock, tracker, control, demo, env } = deps;
  const commandFor = (name: string): string => commandLine(name, env);
  const draw = (template: string, data: object): string =>
    render(template, { now: clock.now(), version: assetVersion(), demo, commandFor, ...data });

  function page(reply: FastifyReply, { template, title, tab, scripts = [], data }: Page): Promise<FastifyReply> {
    const needsYou = tracker.cards().filter((session) => groupOf(session) === 'needs_you').length;
    const frame = {
      title,
      tab,
      needsYou,
      away: control.away.on,
      gauges: limitGauges(deps),
      live: true,
      scripts: ['alerts', 'keyboard', ...scripts],
    };
    return sendHtml(reply, draw('layout', { ...frame, body: draw(template, data) }));
  }

  const signIn = (reply: FastifyReply): Promise<FastifyReply> =>
    sendHtml(reply, draw('layout', { title: 'Sign in', scripts: ['sign-in'], body: draw('sign-in', {}) }));

  async function errorHandler(error: FastifyError, _: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
    const { statusCode, message } = inPageWording(error);
    if (statusCode === 401) return signIn(reply.code(401));
    // A foreign Host or Origin gets nothing of the frame.
    if (statusCode !== 400 && statusCode !== 404 && statusCode !== 409) throw error;
    const title = statusCode === 404 ? 'Not found' : 'This address cannot be read';
    return page(reply.code(statusCode), { template: 'error', title, data: { title, message } });
  }

  return {
    options: { config: { access: 'read' }, errorHandler },
    page,
    fragment: (reply, template, data) => sendHtml(reply, draw(template, data)),
    signIn,
  };
}

async function sendHtml(reply: FastifyReply, html: string): Promise<FastifyReply> {
  return reply.type('text/html; charset=utf-8').header('cache-control', 'no-store').send(html);
}

/** What a page with a card on it needs. */
export const CARD_SCRIPTS = ['answers', 'steering', 'launching', 'seen'];
