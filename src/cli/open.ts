import openInBrowser from 'open';
import { pathsFor } from '../config/paths.ts';
import { messageOf } from '../lib/errors.ts';
import { askServer } from './client.ts';

export async function open({ print }: { print?: boolean }): Promise<void> {
  const link = await askServer<{ url: string; local_url?: string }>(
    pathsFor(process.env),
    'POST',
    '/api/sign-in-links',
  );
  // A browser on this machine needs no proxy. A server of the first release gives only `url`.
  const url = (!print && link.local_url) || link.url;
  // Over SSH or in a container no browser comes up and nothing says so, which is why the link is always printed.
  console.log(print ? url : `Opening the dashboard. If no browser appears, this link signs one in, once:\n${url}`);
  if (print) return;
  await openInBrowser(url).catch((error) => console.error(`Cannot start a browser: ${messageOf(error)}`));
}
