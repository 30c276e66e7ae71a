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
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
// The second is for a package that another user installed, such as root.
const { HOME, XDG_CACHE_HOME = HOME && join(HOME, '.cache') } = process.env;
const CACHES = [join(ROOT, 'node_modules/.cache'), XDG_CACHE_HOME].flatMap((base) =>
  base ? join(base, 'headspace') : [],
);
// The compiled code holds packages and paths, so it depends on what is installed.
const MANIFESTS = ['package.json', 'package-lock.json', 'node_modules/.package-lock.json', 'bin/compile.js'];
// Packages are bundled, since finding and loading their thousands of files would double the start. These need their own
// folders, or are parts of Fastify and of its plugins that are never used.
const LEFT_OUT =
  /^(@photostructure\/sqlite|jsonc-parser|open|thread-stream|light-my-request|@fastify\/(ajv-compiler|fast-json-stringify-compiler)|json-schema-resolver)$/;
// A server goes on loading parts of its own copy after an update, so the latest few stay however old they are.
const KEPT_MS = 86_400_000;
const ALWAYS_KEPT = 3;

/** The URL of the compiled command, for the source as it is now. */
export async function compiledMain() {
  const hash = sourceHash();
  const [shipped, ...own] = CACHES.map((cache) => join(cache, hash, 'main.mjs'));
  // Under sudo, HOME may be another user's, whose files root must not run.
  const usable = [
    shipped,
    ...own.filter((file) => statSync(file, { throwIfNoEntry: false })?.uid === process.getuid?.()),
  ];
  const kept = usable.find((file) => file && existsSync(file));
  return pathToFileURL(kept ?? join(await compileFor(hash), 'main.mjs')).href;
}

function sourceHash() {
  const sources = readdirSync(join(ROOT, 'src'), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.[jt]s$/.test(name))
    .map((name) => `src/${name}`);
  const hash = createHash('sha1').update(ROOT);
  // An editor's lock file is a link that leads nowhere, and an installed package has no lockfile.
  for (const name of [...MANIFESTS, ...sources.sort()].filter((name) => existsSync(join(ROOT, name))))
    hash.update(name).update(readFileSync(join(ROOT, name)));
  return hash.digest('hex');
}

/** @param {string} hash */
async function compileFor(hash) {
  const cached = CACHES.reduce((found, cache) => found || newFolderIn(cache), '');
  const folder = cached || mkdtempSync(join(tmpdir(), 'headspace-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  await compileInto(folder);
  // Anyone can write to the temporary folder, so nothing is kept there for a later run.
  if (!cached) return folder;
  const kept = join(folder, '..', hash);
  try {
    renameSync(folder, kept);
    // What root has compiled serves every user, as far as its umask allows.
    chmodSync(kept, statSync(join(kept, 'main.mjs')).mode & 0o004 ? 0o755 : 0o700);
    return kept;
  } catch {
    // Another process was quicker. This copy serves until exit.
    return folder;
  }
}

/** @param {string} cache Gives '' if it is read-only. */
function newFolderIn(cache) {
  try {
    mkdirSync(cache, { recursive: true });
    const copies = readdirSync(cache)
      .map((name) => ({ path: join(cache, name), at: statSync(join(cache, name)).mtimeMs }))
      .sort((a, b) => b.at - a.at);
    for (const { path, at } of copies.slice(ALWAYS_KEPT))
      if (Date.now() - at > KEPT_MS) rmSync(path, { recursive: true, force: true });
    return mkdtempSync(join(cache, 'new-'));
  } catch {
    return '';
  }
}

/** @param {string} outdir */
async function compileInto(outdir) {
  const { build, stop } = await import('esbuild');
  await build({
    entryPoints: [join(ROOT, 'src/cli/main.ts'), join(ROOT, 'src/cli/scan-worker.ts')],
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    sourcemap: true,
    minifyWhitespace: true,
    // The CommonJS packages in the bundle load Node's own modules with it.
    banner: {
      js: `import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(${JSON.stringify(ROOT)});`,
    },
    tsconfigRaw: {},
    // Shipped files and packages are found from the source's place, not the cache's.
    define: { 'import.meta.url': JSON.stringify(pathToFileURL(join(ROOT, 'src/config/paths.ts')).href) },
    plugins: [{ name: 'packages', setup: (build) => build.onResolve({ filter: LEFT_OUT }, leaveOut) }],
  });
  await stop();
}

/** @param {import('esbuild').OnResolveArgs} request */
function leaveOut({ path, kind, resolveDir }) {
  const isRequired = kind === 'require-call';
  return {
    path: isRequired ? createRequire(`${resolveDir}/`).resolve(path) : import.meta.resolve(path),
    external: true,
  };
}
