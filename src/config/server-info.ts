import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { amountOf, parseObject, textOf } from '../lib/json.ts';
import type { Paths } from './paths.ts';

/** How to reach the server of a home. After a crash the file is stale, so only a reply proves that one runs. */
export interface ServerInfo {
  pid: number;
  url: string;
}

export const writeServerInfo = (paths: Paths, info: ServerInfo): void =>
  writeFileSync(paths.serverInfo, JSON.stringify(info));

export const removeServerInfo = (paths: Paths): void => rmSync(paths.serverInfo, { force: true });

export function readServerInfo(paths: Paths): ServerInfo | undefined {
  try {
    const fields = parseObject(readFileSync(paths.serverInfo, 'utf8'));
    const [pid, url] = [amountOf(fields?.pid), textOf(fields?.url)];
    return pid && url ? { pid, url } : undefined;
  } catch {
    return undefined;
  }
}
