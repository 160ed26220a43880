// "Did you mean" suggestions for mistyped names.
import { didYouMean } from 'graphql/jsutils/didYouMean.js';
import { suggestionList } from 'graphql/jsutils/suggestionList.js';

/** Shorter names get no suggestion, since every one-letter name is a single edit away from any other. */
const NAME_LENGTH_MIN = 2;

/** The end of a message about a mistyped name, in GraphQL's own words: ` Did you mean "userId"?`, or nothing. */
export function suggest(name: unknown, choices: readonly string[]): string {
  return typeof name === 'string' && name.length >= NAME_LENGTH_MIN ? didYouMean(suggestionList(name, choices)) : '';
}
