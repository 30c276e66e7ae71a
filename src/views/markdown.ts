import markdownIt from 'markdown-it';
import { escapeText, visible } from './escape.ts';

// Raw HTML stays text. An image would make the browser ask another host, so it is left as a link.
const parser = markdownIt({ html: false, linkify: false, breaks: true }).disable('image');
const { rules } = parser.renderer;

// Anything else is a script, or a path on the agent's machine that would point into the dashboard.
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

// An entity such as &#x202E; becomes its character only after parsing.
rules.text = (tokens, index) => escapeText(tokens[index]?.content);

rules.link_open = (tokens, index, options, _env, renderer) => {
  tokens[index]?.attrSet('rel', 'noopener noreferrer');
  tokens[index]?.attrSet('target', '_blank');
  return renderer.renderToken(tokens, index, options);
};

// A reply's headings are no part of the page's outline.
rules.heading_open = () => '<p class="md-heading">';
rules.heading_close = () => '</p>\n';

// A column's alignment comes as an inline style, which the content security policy forbids.
rules.th_open = rules.td_open = (tokens, index) => {
  const cell = tokens[index];
  const side = String(cell?.attrGet('style') ?? '').split(':')[1];
  return `<${cell?.tag}${side ? ` class="md-${side}"` : ''}>`;
};

// What can scroll sideways must be reachable by keyboard.
rules.table_open = () => '<table tabindex="0">\n';
rules.fence = rules.code_block = (tokens, index) =>
  `<pre tabindex="0"><code>${escapeText(tokens[index]?.content)}</code></pre>\n`;

/** A model's Markdown as HTML that is safe to put in a page. */
export const markdown = (text: string): string => parser.render(visible(text));
