// GraphiQL's page.
import { hash } from 'node:crypto';
import type { GraphiQLOptions } from 'graphql-yoga';
import type { Access } from '../../engine/auth/access.js';
import type { ExampleEvent } from '../../engine/example-event.js';
import { type Dataset, shownOf } from '../../model/schema/dataset.js';
import { invariant } from '../../util/errors.js';
import { EXAMPLE_WHEN_TOKEN_REQUIRED, exampleQueries, furtherQueries } from './examples.js';
import { type PageOptions, startGraphiql } from './graphiql-start.js';

const TITLE = 'tallyql';
const YOGA_START = 'YogaGraphiQL.renderYogaGraphiQL(';
/** Each dataset's examples cost a read, and two entries in the run button's menu. */
const DATASETS_WITH_EXAMPLES_MAX = 10;

/** The page itself needs no token, so it says nothing of the store. */
export const PAGE_WHEN_TOKEN_REQUIRED: PageOptions = {
  title: TITLE,
  defaultQuery: EXAMPLE_WHEN_TOKEN_REQUIRED,
  apiHash: hash('sha256', ''),
  defaultHeaders: JSON.stringify({ Authorization: 'Bearer ' }, undefined, 2),
  // By default, GraphiQL would save the token in the browser's storage.
  shouldPersistHeaders: false,
};

/** `firstEvent` takes the place of a stored event of the first dataset. */
export async function pageWithExamples(
  access: Access,
  datasets: readonly Dataset[],
  firstEvent?: ExampleEvent,
): Promise<PageOptions> {
  const [first, ...others] = datasets.slice(0, DATASETS_WITH_EXAMPLES_MAX);
  const parts = [exampleQueries(shownOf(first), firstEvent ?? (await access.exampleEvent(first)))];
  for (const dataset of others) parts.push(furtherQueries(shownOf(dataset), await access.exampleEvent(dataset)));
  const apiHash = hash('sha256', datasets.map(({ sdl }) => sdl).join('\n'));
  return { title: TITLE, defaultQuery: parts.join('\n'), apiHash };
}

/** Yoga's default page loads from a CDN. This one is self-contained but large, so it is imported on demand. */
export async function renderPage(options?: GraphiQLOptions): Promise<string> {
  const html = (await import('@graphql-yoga/render-graphiql')).renderGraphiQL(options);
  // Yoga passes options as JSON, which cannot hold a callback. Stored text comes after the call, and might repeat it.
  const at = html.lastIndexOf(YOGA_START, html.lastIndexOf(JSON.stringify(options)));
  invariant(at >= 0, "Yoga's page starts GraphiQL with one call");
  return `${html.slice(0, at)}(${startGraphiql}).call(window, ${html.slice(at + YOGA_START.length)}`;
}
