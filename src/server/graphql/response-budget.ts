// Limits the size of one response.
import { type GraphQLResolveInfo, Kind, type SelectionSetNode } from 'graphql';
import { type Limits, raiseLimitHint } from '../../model/limits.js';
import { formatCount, limitExceeded } from '../../util/errors.js';
import { ChargedList, Turns } from './charged-list.js';

function fieldsIn(set: SelectionSetNode | undefined, fragments: GraphQLResolveInfo['fragments']): number {
  let fields = 0;
  for (const node of set?.selections ?? []) {
    const { selectionSet } = node.kind === Kind.FRAGMENT_SPREAD ? fragments[node.name.value] : node;
    fields += Number(node.kind === Kind.FIELD) + fieldsIn(selectionSet, fragments);
  }
  return fields;
}

function termsIn(input: unknown): number {
  if (typeof input !== 'object' || input === null) return 1;
  return Object.values(input).reduce((sum: number, inner) => sum + termsIn(inner), 1);
}

function tooManyFields({ responseFields }: Limits): Error {
  return limitExceeded(
    `The response would hold more than ${formatCount(responseFields)} fields. ` +
      `Select fewer, use a coarser granularity or a smaller first, ask for count in place of buckets, ${raiseLimitHint('responseFields')}`,
  );
}

/** One budget covers all aliases of a response. */
export class ResponseBudget {
  readonly #limits: Limits;
  #fields = 0;
  #counts = 0;
  #filterTerms = 0;
  readonly #turns = new Turns(() => this.#checkFields());

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Charges for a filter on every use, since one variable can be shared by many aliases and is parsed for each. */
  chargeFilter(where: unknown): void {
    if (where === undefined) return;
    if (this.#filterTerms <= this.#limits.filterTerms) this.#filterTerms += termsIn(where);
    if (this.#filterTerms <= this.#limits.filterTerms) return;
    throw limitExceeded(
      `The request's filters have more than ${formatCount(this.#limits.filterTerms)} parts and values in all. Use ranges or several requests, ${raiseLimitHint('filterTerms')}`,
    );
  }

  /** Charges for a `count` list. It has its own limit, because plain numbers cost far less than resolved fields. */
  chargeCount(count: number | number[]): number | number[] {
    if (typeof count !== 'number') this.#counts += count.length;
    if (this.#counts <= this.#limits.responseCounts) return count;
    throw limitExceeded(
      `The response would hold more than ${formatCount(this.#limits.responseCounts)} counts. Select count once, use several requests, ${raiseLimitHint('responseCounts')}`,
    );
  }

  /** Charges for the fields selected on a list's items. */
  chargeList<Item>(items: readonly Item[], info: GraphQLResolveInfo): ChargedList<Item> {
    const fields = info.fieldNodes.reduce((sum, node) => sum + fieldsIn(node.selectionSet, info.fragments), 0);
    this.#fields += fields * items.length;
    this.#checkFields();
    return new ChargedList(items, fields, this.#turns);
  }

  #checkFields(): void {
    if (this.#fields > this.#limits.responseFields) throw tooManyFields(this.#limits);
  }
}
