import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { Viewer } from '../../../src/views/live/viewer.ts';

const STAMP = { now: 0, version: 'v', seq: 0 };
const sceneWith = (html: string) => ({ fragments: new Map([['card-1', html.padEnd(100_000)]]), board: {}, alerts: [] });

test('a stalled reader costs one message, and then gets the present instead of the past', async () => {
  const stream = new PassThrough();
  const viewer = new Viewer(stream);
  for (let scene = 0; scene < 1000; scene++) viewer.show(() => sceneWith(`scene ${scene}`), STAMP);
  expect(stream.writableLength).toBeLessThan(101_000);

  const received = [];
  stream.on('data', (chunk) => received.push(/scene \d+/.exec(chunk)[0]));
  await expect.poll(() => stream.writableNeedDrain).toBe(false);
  viewer.show(() => sceneWith('scene 999'), STAMP);
  await expect.poll(() => received).toEqual(['scene 0', 'scene 999']);
});

test('a reader that takes nothing for thirty heartbeats is dropped', () => {
  const stream = new PassThrough();
  const viewer = new Viewer(stream);
  const beat = () => {
    viewer.show(() => sceneWith('stalled'), STAMP);
    viewer.beat();
  };
  for (let beats = 0; beats < 30; beats++) beat();
  expect(stream.destroyed).toBe(false);
  beat();
  expect(stream.destroyed).toBe(true);
});
