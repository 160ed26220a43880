// Refuses a query whose text alone would hold the thread or fill memory, before it is validated.
import { type DocumentNode, GraphQLError, Kind, parse, type SelectionSetNode, type Source } from 'graphql';
import type { Plugin } from 'graphql-yoga';
import { LRUCache } from 'lru-cache';
import { figure } from '../model/errors.js';

const TOKENS_MAX = 500_000;
const DEFINITIONS_MAX = 500;
const FIELDS_MAX = 20_000;
/** Validation compares every pair of fields that share a place in the response. */
const REPEATS_MAX = 50;
const DEPTH_MAX = 64;
/** A parsed query takes about a hundred times the memory of its text. */
const CACHED_CHARACTERS_MAX = 500_000;
const CACHED_QUERY_CHARACTERS_MAX = 100_000;

/** Like any other request that is refused before it runs, it has status 400 for clients that accept that. */
export function requestTooLarge(message: string): GraphQLError {
  return new GraphQLError(message, { extensions: { code: 'LIMIT_EXCEEDED', http: { spec: true, status: 400 } } });
}

function tooDeep(): GraphQLError {
  return requestTooLarge('The query is nested too deeply. Flatten it.');
}

function checkSelections({ definitions }: DocumentNode): void {
  if (definitions.length > DEFINITIONS_MAX) {
    throw requestTooLarge(`The query has more than ${DEFINITIONS_MAX} operations and fragments. Send only those used.`);
  }
  const fragments = new Map<string, SelectionSetNode>();
  for (const node of definitions) {
    if (node.kind === Kind.FRAGMENT_DEFINITION) fragments.set(node.name.value, node.selectionSet);
  }
  const repeatsAt = new Map<string, number>();
  let fields = 0;
  const walk = (set: SelectionSetNode | undefined, path: string, outer: readonly SelectionSetNode[]): void => {
    // Validation has its own words for an unknown fragment, and for one that spreads itself.
    if (!set || outer.includes(set)) return;
    if (outer.length > DEPTH_MAX) throw tooDeep();
    const within = [...outer, set];
    for (const node of set.selections) {
      if (++fields > FIELDS_MAX) {
        throw requestTooLarge(
          `The query selects more than ${figure(FIELDS_MAX)} fields, with its fragments spread. Split it into several requests.`,
        );
      }
      if (node.kind === Kind.FIELD) {
        const name = (node.alias ?? node.name).value;
        const place = `${path}.${name}`;
        const repeats = (repeatsAt.get(place) ?? 0) + 1;
        if (repeats > REPEATS_MAX) {
          throw requestTooLarge(`${name} is selected more than ${REPEATS_MAX} times in one place. Select it once.`);
        }
        repeatsAt.set(place, repeats);
        walk(node.selectionSet, place, within);
      } else {
        walk(node.kind === Kind.INLINE_FRAGMENT ? node.selectionSet : fragments.get(node.name.value), path, within);
      }
    }
  };
  for (const [index, node] of definitions.entries()) {
    if ('selectionSet' in node) walk(node.selectionSet, String(index), []);
  }
}

function parseWithinLimits(source: string | Source): DocumentNode {
  try {
    const document = parse(source, { maxTokens: TOKENS_MAX });
    checkSelections(document);
    return document;
  } catch (error) {
    // The parser recurses, so it runs out of stack.
    if (error instanceof RangeError) throw tooDeep();
    if (!(error instanceof GraphQLError && error.message.includes(`${TOKENS_MAX} tokens`))) throw error;
    throw requestTooLarge(`The query has more than ${figure(TOKENS_MAX)} tokens. Pass events and lists as variables.`);
  }
}

export function useDocumentLimits(): Plugin {
  return { onParse: ({ setParseFn }) => setParseFn(parseWithinLimits) };
}

/** Yoga's own caches count entries, so a client that writes its events into each query would fill the memory. */
export function cacheByQueryText<Parsed extends object>(): LRUCache<string, Parsed> {
  return new LRUCache<string, Parsed>({
    maxSize: CACHED_CHARACTERS_MAX,
    maxEntrySize: CACHED_QUERY_CHARACTERS_MAX,
    sizeCalculation: (_parsed, text) => text.length + 1,
  });
}
