// What the sample agents work on. Every project, file and result is made up.
import { asking, delegate, edit, failing, grep, plan, question, read, run, type Turn, tasks, write } from './script.ts';

const SEARCH_TASKS = ['Map the index writers', 'Batch the updates', 'Fix the ranking test', 'Measure a full rebuild'];

export const MIGRATION: Turn = {
  prompt: 'Store refunds in their own table, and migrate the staging database when the tests pass.',
  steps: [
    read('prisma/schema.prisma'),
    edit('prisma/schema.prisma', '  refundedCents Int @default(0)', '  refunds Refund[]'),
    write('src/refunds.ts', 'export const refunded = (order: Order) =>\n  sum(order.refunds.map((r) => r.cents));\n'),
    run('npm test -- refunds', 9, '18 tests passed'),
    asking(run('npx prisma migrate deploy --schema prisma/schema.prisma', 6, '1 migration applied')),
  ],
  reply: 'Refunds have their own table, and `refunded()` adds them up. All 18 refund tests pass.',
};

export const SIGN_IN: Turn = {
  prompt: 'Add single sign-on to the admin pages.',
  steps: [
    grep('requireLogin'),
    read('src/auth/session.ts'),
    question('Sessions', 'Where should admin sessions be kept?', {
      Redis: 'Can be revoked at once; one more service to run',
      'Signed cookies': 'Nothing to run; valid until they expire',
    }),
    edit(
      'src/auth/session.ts',
      'const user = await checkPassword(form);',
      'const user = await oidc.callback(request);',
    ),
    run('npm test -- auth', 7, '31 tests passed'),
  ],
  reply: 'The admin pages now sign in through OIDC. Set `OIDC_ISSUER` and `OIDC_CLIENT_ID` before you deploy.',
};

export const OFFLINE: Turn = {
  prompt: 'Plan how the app could keep working offline.',
  steps: [
    grep('fetch\\('),
    read('src/api/client.ts'),
    run('npm run e2e -- --network offline', 50, '4 of 23 screens load'),
    plan('## Offline mode\n\n1. Cache reads in SQLite\n2. Queue writes, and replay them on reconnect'),
    write('src/api/queue.ts', 'export const pending: Write[] = [];\n'),
  ],
  reply: 'The write queue is in place. The read cache comes next.',
};

export const RATE_LIMITED: Turn = {
  prompt: 'Upgrade the Terraform providers and fix whatever breaks.',
  steps: [read('versions.tf'), edit('versions.tf', 'version = "~> 5.40"', 'version = "~> 6.0"')],
  reply: 'API Error: 429 This request would exceed your rate limit. Try again later.',
  error: 'rate_limit',
};

export const INDEXING: Turn = {
  prompt: 'A full reindex takes 40 minutes. Find out why, and make it fast.',
  steps: [
    tasks(SEARCH_TASKS, 0),
    delegate(
      'Explore',
      'Find everything that writes to the index',
      [grep('index\\.commit'), read('src/indexer.rs'), read('src/jobs/rebuild.rs')],
      'Only `rebuild.rs` writes in bulk, and it **commits after every document**.',
    ),
    tasks(SEARCH_TASKS, 1),
    edit(
      'src/jobs/rebuild.rs',
      'for doc in docs {\n    index.add(doc)?;\n    index.commit()?;\n}',
      'for batch in docs.chunks(5_000) {\n    index.add_all(batch)?;\n    index.commit()?;\n}',
    ),
    tasks(SEARCH_TASKS, 2),
    failing('cargo test ranking', 12, 'ranking::ties_are_stable: expected [3, 7], got [7, 3]'),
    edit('src/ranking.rs', 'hits.sort_by_key(|h| h.score);', 'hits.sort_by_key(|h| (h.score, h.id));'),
    run('cargo test', 18, 'test result: ok. 214 passed'),
    tasks(SEARCH_TASKS, 3),
    run('cargo bench --bench rebuild', 45, 'rebuild: 94 s'),
    tasks(SEARCH_TASKS, 4),
  ],
  reply:
    'A rebuild now takes **94 s**, down from 40 minutes.\n\n- `rebuild.rs` committed after every document; it now commits every 5,000.\n- Ties in the ranking depended on commit order, so they are now broken by id.',
};

export const FLAKY_TEST: Turn = {
  prompt: 'The checkout test fails about one run in ten. Find the race.',
  steps: [
    read('e2e/checkout.spec.ts'),
    failing('npx playwright test checkout --repeat-each 20', 25, '2 of 20 failed: "Pay" was not enabled'),
    grep('setTimeout'),
    edit('e2e/checkout.spec.ts', 'await page.waitForTimeout(500);', 'await expect(payButton).toBeEnabled();'),
    run('npx playwright test checkout --repeat-each 50', 40, '50 passed'),
  ],
  reply: 'The test slept 500 ms and hoped that the totals had loaded. It now waits for the button: 50 of 50 runs pass.',
  fillsContext: true,
};

export const GUIDE: Turn = {
  prompt: 'Rewrite the quick start for the new CLI, and check every link.',
  steps: [
    read('docs/quick-start.md'),
    edit('docs/quick-start.md', 'Run `shop init --config shop.yml`.', 'Run `shop init`. It writes `shop.yml` for you.'),
    run('npm run check-links', 11, '142 links, none broken'),
  ],
  reply: 'The quick start is down to four steps, and all 142 links resolve.',
};

/** Everyday work that suits any project. */
export const CHORES: Turn[] = [
  {
    prompt: 'Review the changes on this branch.',
    steps: [
      run('git diff main --stat', 0.3, '6 files changed, 148 insertions(+), 37 deletions(-)'),
      delegate('code-reviewer', 'Review the diff', [read('src/config.ts'), grep('TODO')], 'One timeout has no unit.'),
      edit('src/config.ts', 'timeout: 30,', 'timeoutSeconds: 30,'),
    ],
    reply: 'One finding, now fixed: `timeout` had no unit, and is `timeoutSeconds`.',
  },
  {
    prompt: 'Fix the lint errors, then commit.',
    steps: [
      failing('make lint', 4, "src/config.ts:3 'legacyUrl' is never used"),
      edit(
        'src/config.ts',
        "import { legacyUrl, url } from '../../demo/env';",
        "import { url } from '../../demo/env';",
      ),
      run('make lint test', 22, 'ok'),
      run('git commit -am "Drop an unused import"', 0.4, '1 file changed'),
    ],
    reply: 'Lint is clean, the tests pass, and the change is committed.',
  },
  {
    prompt: 'Add the open bugs of this milestone to the release notes.',
    steps: [
      { tool: 'mcp__tracker__search', input: { query: 'is:open label:bug' }, seconds: 1.4 },
      { tool: 'Skill', input: { skill: 'release-notes' }, seconds: 0.1 },
      edit('CHANGELOG.md', '## Unreleased', '## Unreleased\n\nKnown: exports over 2 GB time out.'),
    ],
    reply: 'One bug is still open, and the release notes now list it as known.',
  },
];
