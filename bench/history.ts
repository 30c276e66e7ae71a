import { median, ms, timed } from './support/measure.ts';
import type { Figure, Scope } from './support/scope.ts';
import { headspace, newHome, type Server, startHeadspace } from './support/servers.ts';
import { load } from './support/traffic.ts';
import { writeTranscripts } from './support/transcripts.ts';
import { word } from './support/words.ts';

const PAGES = {
  History: '/history',
  'History, searched for a common word': `/history?q=${word(0)}`,
  'History, searched for a rare word': `/history?q=${word(1000)}`,
  'History, searched for a word that never occurs': '/history?q=xyzzy',
  'History, searched in one project': `/history?q=${word(0)}&project=project-1`,
};

export async function* history(scope: Scope): AsyncGenerator<Figure> {
  async function serverWith(sessions: number): Promise<Server> {
    const home = newHome(scope);
    writeTranscripts(home.paths.projects, { sessions, bytesEach: 5000 });
    await headspace(home, 'import');
    return startHeadspace(scope, home);
  }
  const [large, small] = [await serverWith(10_000), await serverWith(1000)];
  for (const [name, path] of Object.entries(PAGES)) {
    const [ofLarge, ofSmall]: [number[], number[]] = [[], []];
    for (let round = 0; round < 31; round++) {
      ofLarge.push(await timed(() => load(large.url + path)));
      ofSmall.push(await timed(() => load(small.url + path)));
    }
    const time = median(ofLarge);
    yield {
      name: `${name}, 10,000 conversations`,
      measured: ms(time),
      baseline: `1,000: ${ms(median(ofSmall))}`,
      target: '≤ 50 ms',
      met: time <= 50,
    };
  }
}
