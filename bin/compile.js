// Headspace ships as TypeScript, since a build step breaks installs from git, and is compiled on its first run.
// A loader such as tsx would do it at each start, for three times the wait and 60 MB more.
import { createHash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const CACHE = join(ROOT, 'node_modules/.cache/headspace');
const KEPT_MS = 86_400_000;

/** The URL of the compiled command, for the source as it is now. */
export async function compiledMain() {
  const kept = join(CACHE, sourceHash());
  const folder = existsSync(join(kept, 'main.mjs')) ? kept : await compileFor(kept);
  return pathToFileURL(join(folder, 'main.mjs')).href;
}

function sourceHash() {
  const sources = readdirSync(join(ROOT, 'src'), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.[jt]s$/.test(name))
    .map((name) => `src/${name}`);
  const hash = createHash('sha1').update(ROOT);
  for (const name of ['package.json', 'bin/compile.js', ...sources.sort()]) hash.update(readFileSync(join(ROOT, name)));
  return hash.digest('hex');
}

/** @param {string} kept */
async function compileFor(kept) {
  const folder = newFolder();
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  await compileInto(folder);
  try {
    renameSync(folder, kept);
    // What root has compiled serves every user, as far as its umask allows.
    chmodSync(kept, statSync(join(kept, 'main.mjs')).mode & 0o004 ? 0o755 : 0o700);
    return kept;
  } catch {
    // Another process was quicker, or the cache is read-only. This copy serves until exit.
    return folder;
  }
}

function newFolder() {
  try {
    mkdirSync(CACHE, { recursive: true });
    for (const old of readdirSync(CACHE).map((name) => join(CACHE, name))) {
      if (Date.now() - statSync(old).mtimeMs > KEPT_MS) rmSync(old, { recursive: true, force: true });
    }
    return mkdtempSync(join(CACHE, 'new-'));
  } catch {
    // The package was installed by another user, such as root.
    return mkdtempSync(join(tmpdir(), 'headspace-'));
  }
}

/** @param {string} outdir */
async function compileInto(outdir) {
  const { build, stop } = await import('esbuild');
  await build({
    entryPoints: [join(ROOT, 'src/cli/main.ts')],
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    sourcemap: true,
    tsconfigRaw: {},
    // Shipped files and packages are found from the source's place, not the cache's.
    define: { 'import.meta.url': JSON.stringify(pathToFileURL(join(ROOT, 'src/paths.ts')).href) },
    plugins: [{ name: 'packages', setup: (build) => build.onResolve({ filter: /^[\w@]/ }, resolvePackage) }],
  });
  await stop();
}

/**
 * Packages stay where they are, except TypeBox, whose thousand modules take longer to load than all the rest.
 * @param {import('esbuild').OnResolveArgs} request
 */
function resolvePackage({ path }) {
  return path.startsWith('typebox') ? undefined : { path: import.meta.resolve(path), external: true };
}
