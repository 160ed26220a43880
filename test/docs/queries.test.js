import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readBundledSchema } from '../../src/model/schema/definition-fields.js';
import { Shell } from '../support/cli.js';
import { post, startServer, subscribe } from '../support/server.js';

const DEMO = readBundledSchema('default') + readBundledSchema('demo');
const isDefinition = ({ language, text }) => language === 'graphql' && /^type \w+ @dataset/m.test(text);
const anyTextForDots = (_key, value) => (value === '...' ? expect.any(String) : value);

// A page's operations run in order on one store. A JSON block that follows one is its result. Commands that name a
// server's address run against that store too, and the text block that follows is their output.
test.each(['README.md', 'docs/datasets.md', 'docs/queries.md', 'docs/corrections.md', 'docs/guide.md'])(
  'the examples of %s',
  async (page) => {
    const markdown = readFileSync(new URL(`../../${page}`, import.meta.url), 'utf8');
    const blocks = [...markdown.matchAll(/^```(\w*)\n(.*?)^```/gms)].map(([, language, text]) => ({ language, text }));
    const definitions = blocks.filter(isDefinition).map(({ text }) => text);
    for (const sdl of definitions) {
      const { datasets } = (await startServer({ sdl })).store.engine;
      expect(datasets.map((dataset) => dataset.sdl).join('\n\n')).toBe(sdl.trim());
    }
    const { url, origin } = await startServer({ sdl: page === 'README.md' ? DEMO : definitions[0] });
    for (const [index, block] of blocks.entries()) {
      if (block.language === 'sh' && block.text.startsWith('export TALLYQL_URL=')) {
        const { stdout, stderr } = await new Shell().script(block.text.replace('http://127.0.0.1:4000', origin));
        expect(stdout, stderr).toBe(blocks[index + 1].text);
      }
      if (block.language !== 'graphql' || isDefinition(block)) continue;
      const query = block.text;
      const result = await (query.startsWith('subscription')
        ? (await subscribe(url, query)).next()
        : (await post(url, { query })).json());
      const shown =
        blocks[index + 1]?.language === 'json' ? JSON.parse(blocks[index + 1].text, anyTextForDots) : undefined;
      expect(result.errors ?? [], query).toMatchObject(shown?.errors ?? []);
      if (shown && !shown.errors) expect(result.data, query).toEqual(shown.data ?? shown);
    }
  },
);
