import { join } from 'node:path';
import { testApp } from './app.ts';
import { appendTranscript } from './stand-in.ts';

/** The app, with ways to write a session's transcript and to have it read. */
export async function transcriptApp(options = {}) {
  const app = await testApp(options);
  const fileOf = (name: string) => join(app.user.paths.projects, '-work-shop', name);
  return {
    ...app,
    fileOf,
    /** Resolves to the session once the lines have been read. */
    async write(id: string, lines: object[], name = `${id}.jsonl`) {
      appendTranscript(fileOf(name), lines);
      await app.parts.poller.reader.read(id, () => [fileOf(name)]);
      return await app.session(id);
    },
    /** Resolves to the import's last report. */
    runImport: async () => JSON.parse((await (await app.act('/api/import')).text()).trim().split('\n').at(-1)),
    /** Oldest first. */
    turns: async (id: string) => (await app.get(`/api/sessions/${id}/turns`)).turns?.reverse(),
    page: async (path: string, headers = {}) =>
      (await (await fetch(app.url + path, { headers })).text()).replace(/<[^>]+>/g, ' ').replace(/\s+/g, ' '),
  };
}
