// Whether a shell command runs tests or a build.

const WRAPPERS = String.raw`(?:\w+=\S* |(?:time|env|sudo|nice|npx|bunx|uvx|xvfb-run)(?: -\S+)* |timeout \S+ |(?:uv|poetry|pipenv|pdm|hatch) run |(?:pnpm|bundle|npm) exec |python[\d.]* -m |(?:ba)?sh )*`;
const JOB = '(?:test|spec|build|check|lint|typecheck|type-check|verify|compile|e2e|ci)s?';
const RUNNERS = [
  String.raw`(?:npm|pnpm|yarn|bun|deno|turbo|nx|just|task|mise|rake|mix|composer)(?: -\S+(?: [^- ]\S*)?)*(?: run| run-script| task)? (?:t|(?!ci\b)${JOB}|(?<=run )ci)(?:[:-]\S*)?`,
  String.raw`(?:cargo|go|dotnet|swift|zig|dart|flutter|bazel|stack|cabal|sbt|docker|vite|next|ng|playwright|rails|manage\.py)(?: \+\S+)? (?:${JOB}|clippy|vet|nextest)`,
  String.raw`(?:mvnw?|gradlew?)(?: \S+)* \S*(?:${JOB}|package|install|assemble)\w*`,
  String.raw`node(?: \S+)* --test|cmake --build`,
  'make|ninja|ctest|xcodebuild|pytest|unittest|tox|nox|mypy|pyright|vitest|jest|mocha|tsc|eslint|rspec|phpunit|ruff check|biome (?:check|ci)',
];
// A project's own script, as in `scripts/test` or `./build.sh`.
const SCRIPT = String.raw`(?:\S*/(?:run[_-])?${JOB}(?:\.\w+)?|(?:run[_-])?${JOB}\.sh)`;
const CHECK = new RegExp(`^${WRAPPERS}(?:(?:\\S*/)?(?:${RUNNERS.join('|')})|${SCRIPT})(?: |$)`);

const CHECKS_NOTHING = / (?:clean|--version|--help|--watch)(?: |$)/;
const LONGEST_COMMAND = 4000;

/** Only where the exit code is the check's own. After `npm test | tail` it says nothing of the tests. */
export function isCheck(script: string): boolean {
  if (script.length > LONGEST_COMMAND) return false;
  const bare = script
    .replace(/<<-? ?['"]?(\w+)['"]?[\s\S]*?\n\s*\1$|"[^"]*"|'[^']*'|(?:^|\s)#.*/gm, '')
    .replace(/\\\n|\d?>&\d|&>|[()]/g, ' ')
    .replace(/(&&|\|)\s+/g, '$1')
    .replace(/[;\s]+$/, '');
  const decisive = bare.split(/\|\||[;\n]|(?<!&)&(?!&)/).at(-1) ?? '';
  return decisive
    .split('&&')
    .flatMap((pipeline) => pipeline.split('|').slice(script.includes('pipefail') ? 0 : -1))
    .map((command) => command.trim().replace(/\s+/g, ' '))
    .some((command) => CHECK.test(command) && !CHECKS_NOTHING.test(command));
}
