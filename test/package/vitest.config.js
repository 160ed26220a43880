import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

// Vitest configuration for the package and client checks, which need a registry or start many processes. They are named
// `*.check.js` so that `npm test` skips them.
export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ['test/{package,clients}/*.check.js'],
    exclude: [],
    hookTimeout: 600_000,
    testTimeout: 600_000,
  },
});
