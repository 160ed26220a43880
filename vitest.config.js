import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** These would take `npm test` too long, so `npm run test:faults` runs them. */
export const FAULT_TESTS = [
  'test/{faults,pressure,sharing,soak}/*.test.js',
  'test/engine/histories/concurrent-reads.test.js',
];
/** These start a process for each command, which is too slow for `npm test`, so `npm run test:cli` runs them. */
export const CLI_TESTS = ['test/cli/*.test.js', 'test/docs/commands.test.js'];

const SLOW_FILE = /\/(?:sharing|store-operations|migration|model|corrections|s3|kafka)\.test\.js$/;

/** Vitest starts the largest files first, so a small file of slow tests would end up running alone. */
class SlowFilesFirst extends BaseSequencer {
  async sort(files) {
    const isSlow = ({ moduleId }) => SLOW_FILE.test(moduleId);
    return (await super.sort(files)).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}

/**
 * CI has just built, so its tests import the build, which spares each worker the compiling of `src`. Elsewhere they
 * import `src`, so that a stack trace leads to the source.
 */
const BUILD = fileURLToPath(new URL('dist/', import.meta.url));
const TO_BUILD = process.env.CI ? [{ find: /^(?:\.\.\/)+src\/(?!web\/)/, replacement: BUILD }] : [];

export default defineConfig({
  // Without this, tests and Yoga load two copies of graphql, and Yoga masks our errors as foreign.
  resolve: { alias: [{ find: /^graphql$/, replacement: 'graphql/index.js' }, ...TO_BUILD] },
  test: {
    include: ['test/**/*.test.js'],
    exclude: ['test/{browser,cluster}/**', ...FAULT_TESTS, ...CLI_TESTS],
    globalSetup: 'test/support/global-setup.js',
    testTimeout: 120_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    server: { deps: { external: [/\/dist\//] } },
    sequence: { sequencer: SlowFilesFirst },
    // Loading the product anew for each file is slow.
    isolate: false,
    // An odd host zone exposes any use of local time.
    env: { TZ: 'Pacific/Chatham' },
  },
});
