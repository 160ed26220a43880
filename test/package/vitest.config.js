import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

// These need a registry, or start many processes. Their files are named so that `npm test` passes them over.
export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ['test/{package,clients}/*.check.js'],
    exclude: [],
    hookTimeout: 300_000,
    testTimeout: 300_000,
  },
});
