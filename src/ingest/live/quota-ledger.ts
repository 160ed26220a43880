// Holds one group of mutations to their quotas. Each figure is read once from the store, and then rises with the events
// of each mutation that is admitted.
import { type Scope, scopeTest } from '../../columnar/row-filter.js';
import { measureOf, type Rows } from '../../columnar/rows.js';
import { shortFilterKey } from '../../model/filter/filter.js';
import { type FigureLimit, figureName, type Quota } from '../../model/quota.js';
import type { Dataset, Measure } from '../../model/schema/dataset.js';
import { toOutput } from '../../model/values/coerce.js';
import { QuotaExceeded } from '../../util/errors.js';
import { addExact, type Exact, roundingError } from '../../util/exact.js';
import { groupBy } from '../../util/lists.js';
import type { Steps } from '../../util/scheduling/time-slicer.js';
import type { ScopeReader } from '../scope-reader.js';

const ROWS_PER_STEP = 1024;

export interface HeldQuota extends Quota {
  /** That of the pinned token which sent it. */
  readonly tenant?: string;
}

/** One scope's total, under undefined, and some of its sums. */
type Figures = ReadonlyMap<Measure | undefined, Exact>;

interface Account {
  readonly scope: Scope;
  /** An error if they could not be read. */
  figures: Figures | Error;
}

function sumWith(start: Exact, rows: Rows, matching: readonly number[], measure: Measure): Exact {
  const { sums } = measureOf(rows, measure);
  if (measure.type !== 'Float') return matching.reduce((sum: Exact, row) => addExact(sum, sums[row]), start);
  let [sum, residue] = [start as number, 0];
  for (const row of matching) {
    const next = sum + (sums[row] as number);
    residue += roundingError(sum, sums[row] as number, next);
    sum = next;
  }
  return sum + residue;
}

function* figuresWith(figures: Figures, scope: Scope, rows: Rows): Steps<Figures> {
  const isInside = scopeTest(rows, scope);
  const matching: number[] = [];
  for (let row = 0; row < rows.length; row++) {
    if (isInside(row)) matching.push(row);
    if ((row + 1) % ROWS_PER_STEP === 0) yield;
  }
  if (matching.length === 0) return figures;
  const added = Array.from(figures, ([measure, figure]) => {
    return [measure, measure ? sumWith(figure, rows, matching, measure) : addExact(figure, matching.length)] as const;
  });
  return new Map(added);
}

function exceeded(quota: number, { measure, limit }: FigureLimit, before: Exact, after: Exact): QuotaExceeded {
  const [used, reached, most] = [before, after, limit].map((amount) =>
    toOutput(amount, measure ?? { type: 'Long', scale: 0 }),
  );
  const figure = figureName(measure);
  return new QuotaExceeded(
    `quotas[${quota}] limits ${figure} to ${most}. It is ${used}, and would be ${reached} with these events. ` +
      'Nothing was stored; send less, or raise the quota.',
    { quota, figure, used, limit: most },
  );
}

export class QuotaLedger {
  readonly #accounts: readonly Account[];
  readonly #accountOf: ReadonlyMap<Quota, Account>;

  /** Reads the current version, which must have every write that the quotas are to hold against. */
  static async read(reader: ScopeReader, dataset: Dataset, quotas: readonly HeldQuota[]): Promise<QuotaLedger> {
    const keyOf = ({ filter, range, tenant }: HeldQuota): string =>
      `${tenant} ${range.from} ${range.to} ${shortFilterKey(filter)}`;
    const reading = groupBy(quotas, keyOf).map(async (sharing) => {
      const [scope] = sharing;
      const measures = [...new Set(sharing.flatMap(({ limits }) => limits.map(({ measure }) => measure)))];
      const figures = await reader.figuresOf(dataset, scope, measures, scope.tenant).then(
        (amounts): Figures => new Map(measures.map((measure, index) => [measure, amounts[index]])),
        (error: Error) => error,
      );
      const account: Account = { scope, figures };
      return sharing.map((quota) => [quota, account] as const);
    });
    return new QuotaLedger(new Map((await Promise.all(reading)).flat()));
  }

  private constructor(accountOf: ReadonlyMap<Quota, Account>) {
    this.#accountOf = accountOf;
    this.#accounts = [...new Set(accountOf.values())];
  }

  /** Counts a mutation's events, or else throws for the first of its `quotas` that they would pass, and counts none. */
  *charge(rows: Rows, quotas: readonly Quota[]): Steps<void> {
    const after = new Map<Account, Figures>();
    for (const account of this.#accounts)
      if (!(account.figures instanceof Error))
        after.set(account, yield* figuresWith(account.figures, account.scope, rows));
    for (const [index, quota] of quotas.entries()) {
      const account = this.#accountOf.get(quota) as Account;
      if (account.figures instanceof Error) throw account.figures;
      for (const limit of quota.limits) {
        const reached = after.get(account)?.get(limit.measure) as Exact;
        if (reached > limit.limit) throw exceeded(index, limit, account.figures.get(limit.measure) as Exact, reached);
      }
    }
    for (const [account, figures] of after) account.figures = figures;
  }
}
