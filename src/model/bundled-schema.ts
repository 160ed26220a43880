import { readFileSync } from 'node:fs';

/** The text of a file that ships in `schema/`. */
export function readBundledSchema(name: 'default' | 'directives'): string {
  return readFileSync(new URL(`../../schema/${name}.graphql`, import.meta.url), 'utf8');
}
