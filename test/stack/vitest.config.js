// Vitest configuration for the checks with a real identity provider and a real gateway, which have their own packages.
import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

const env = { ...base.test.env, APOLLO_TELEMETRY_DISABLED: 'true' };

export default defineConfig({ ...base, test: { ...base.test, include: ['test/stack/*.check.js'], exclude: [], env } });
