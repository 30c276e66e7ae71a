import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['**/node_modules/**'],
    // Tests wait for conditions, so these bounds are only ever reached by a failure.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 20_000, interval: 50 } },
    // Tests wait for other programs much of the time, so one more than a small machine has cores.
    maxWorkers: 3,
    // Loading the source anew for each file would take a sixth of the run.
    isolate: false,
    unstubEnvs: true,
    restoreMocks: true,
  },
});
