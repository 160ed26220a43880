// Vitest configuration that runs only the command line's tests.
import { defineConfig } from 'vitest/config';
import base, { CLI_TESTS } from '../../vitest.config.js';

export default defineConfig({ ...base, test: { ...base.test, include: CLI_TESTS, exclude: [] } });
