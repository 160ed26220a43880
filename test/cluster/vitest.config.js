// Vitest configuration for the cluster tests, with timeouts long enough to start MongoDB.
import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  ...base,
  test: { ...base.test, include: ['test/cluster/*.test.js'], exclude: [], hookTimeout: 180_000, testTimeout: 240_000 },
});
