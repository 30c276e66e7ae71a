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

/** `line` is a command on one line, as a call's subject has it. */
export const isCheck = (line: string): boolean =>
  line
    .replace(/"[^"]*"|'[^']*'/g, '""')
    .split(/&&|\|\|?|[;()]/)
    .some((command) => CHECK.test(command.trim()));
