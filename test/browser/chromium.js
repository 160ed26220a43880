// Launches Chromium, shared by the tests of one file.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { skipsWithout } from '../support/skipping.js';

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find(existsSync);

export const lacksBrowser = skipsWithout(executablePath);

/**
 * Call it in a `describe`. It gives a function that opens a URL in a fresh profile. The test then fails if the page
 * throws, breaks its content security policy, or asks for anything from another host.
 */
export function useBrowser() {
  let browser;
  beforeAll(async () => {
    expect(executablePath, 'chromium on PATH').toBeDefined();
    // No other host can be reached, as on a machine that is offline.
    const args = ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
    browser = await chromium.launch({ executablePath, args });
  });
  afterAll(() => browser?.close());
  return async (url, options) => {
    const context = await browser.newContext({ timezoneId: process.env.TZ, ...options });
    const faults = [];
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    context.on('request', (sent) => /^https?:\/\/(?!127\.0\.0\.1:)/.test(sent.url()) && faults.push(sent.url()));
    const page = await context.newPage();
    page.on('pageerror', (error) => faults.push(error.stack));
    page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
    await page.goto(url);
    return page;
  };
}

/** Like `expect`, but polls `read` until the page catches up. */
export const soon = (read) => expect.poll(read, { timeout: 30_000, interval: 20 });
