// Times the usage queries on two sides, and compares them.
import { timeKind } from '../comparing.js';
import { figure, geometricMean, table } from '../measuring.js';
import { casesOf } from './queries.js';

/** The median in ms, by query, case and side. Once warm, the sides answer exactly the same draws. */
export async function timeQueries(sides, queries, { quick, rounds = 3, answersDiffer, warmUpMs = 300 }) {
  const warmUp = { budgetMs: quick ? 20 : warmUpMs, countMin: 1, countMax: 5000, answersDiffer };
  for (const kind of queries.flatMap(casesOf)) await timeKind(sides, kind, warmUp);
  const times = {};
  for (const query of queries) {
    times[query.name] = {};
    // Queries with keys vary more from one draw to the next, and cost less.
    const count = quick ? 3 : query.keys.length > 0 ? 25 : 9;
    const options = { budgetMs: 0, countMin: count, countMax: count, rounds: quick ? 1 : rounds, answersDiffer };
    for (const kind of casesOf(query)) {
      const taken = Object.entries(await timeKind(sides, kind, options));
      times[query.name][kind.label] = Object.fromEntries(taken.map(([side, { p50 }]) => [side, p50]));
    }
  }
  return times;
}

/** A query's time on a side is the geometric mean of its cases' medians. */
export const timeOf = (cases, side) => geometricMean(Object.values(cases).map((times) => times[side]));

/** For each query, the time of the side `over` divided by that of the side `under`. */
export const ratiosOf = (times, over, under) =>
  Object.values(times).map((cases) => timeOf(cases, over) / timeOf(cases, under));

export const speedUps = (times) => ratiosOf(times, 'DuckDB', 'tallyql');

/** The ratio and label of each case, from the least ratio up. */
export function casesByRatio(cases, over, under) {
  return Object.entries(cases)
    .map(([label, times]) => [times[over] / times[under], label])
    .sort(([a], [b]) => a - b)
    .map(([ratio, label]) => `${figure(ratio)} (${label})`);
}

export function speedTable(times, lastRows = []) {
  const ratios = speedUps(times);
  const rows = Object.entries(times).map(([name, cases], index) => [
    name,
    figure(timeOf(cases, 'tallyql')),
    figure(timeOf(cases, 'DuckDB')),
    figure(ratios[index]),
    casesByRatio(cases, 'DuckDB', 'tallyql')[0],
  ]);
  return table(
    ['Query', 'tallyql, ms', 'DuckDB, ms', 'Times faster', 'In the worst case'],
    [...rows, ['**Geometric mean**', '', '', `**${figure(geometricMean(ratios))}**`, ''], ...lastRows],
  );
}
