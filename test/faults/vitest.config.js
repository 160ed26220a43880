// Vitest configuration that runs only the fault tests.
import { defineConfig } from 'vitest/config';
import base, { FAULT_TESTS } from '../../vitest.config.js';

export default defineConfig({ ...base, test: { ...base.test, include: FAULT_TESTS, exclude: [] } });
