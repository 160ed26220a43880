// Vitest configuration that runs only the tests in a browser.
import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({ ...base, test: { ...base.test, include: ['test/browser/*.test.js'], exclude: [] } });
