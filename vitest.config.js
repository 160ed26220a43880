import { defineConfig } from 'vitest/config';

/** These would take `npm test` too long, so `npm run test:faults` runs them. */
export const FAULT_TESTS = [
  'test/{faults,pressure,sharing,soak}/*.test.js',
  'test/engine/histories/concurrent-reads.test.js',
];
/** These start a browser, or a process for each command, which is too slow for `npm test`, so `npm run test:cli` runs them. */
export const CLI_TESTS = ['test/cli/*.test.js', 'test/docs/commands.test.js', 'test/web/browser/*.test.js'];

export default defineConfig({
  // Without this, tests and Yoga load two copies of graphql, and Yoga masks our errors as foreign.
  resolve: { alias: [{ find: /^graphql$/, replacement: 'graphql/index.js' }] },
  test: {
    include: ['test/**/*.test.js'],
    exclude: ['test/cluster/**', ...FAULT_TESTS, ...CLI_TESTS],
    globalSetup: 'test/support/global-setup.js',
    testTimeout: 120_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    // Loading the product anew for each file is slow.
    isolate: false,
    // An odd host zone exposes any use of local time.
    env: { TZ: 'Pacific/Chatham' },
  },
});
