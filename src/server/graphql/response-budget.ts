import { setImmediate } from 'node:timers/promises';
import { type GraphQLResolveInfo, Kind, type SelectionSetNode } from 'graphql';
import { type Limits, orRaise } from '../../model/limits.js';
import { formatCount, limitExceeded } from '../../util/errors.js';

/** About 10 ms of GraphQL's work. */
const FIELDS_PER_TURN = 5000;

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
      `Select fewer, use a coarser granularity or a smaller first, ask for count in place of buckets, ${orRaise('responseFields')}`,
  );
}

/** What one response may cost, over all of its aliases. It also spreads the building of a large one over turns. */
export class ResponseBudget {
  readonly #limits: Limits;
  #fields = 0;
  #counts = 0;
  #filterTerms = 0;
  #fieldsInTurn = 0;
  #turn: Promise<void> | undefined;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** One variable may be the filter of any number of aliases, and is read anew for each. */
  admitFilter(where: unknown): void {
    if (where === undefined) return;
    if (this.#filterTerms <= this.#limits.filterTerms) this.#filterTerms += termsIn(where);
    if (this.#filterTerms <= this.#limits.filterTerms) return;
    throw limitExceeded(
      `The request's filters have more than ${formatCount(this.#limits.filterTerms)} parts and values in all. Use ranges or several requests, ${orRaise('filterTerms')}`,
    );
  }

  /** The numbers of a `count` list are only copied, so they cost far less than fields. */
  admitCount(count: number | number[]): number | number[] {
    if (typeof count !== 'number') this.#counts += count.length;
    if (this.#counts <= this.#limits.responseCounts) return count;
    throw limitExceeded(
      `The response would hold more than ${formatCount(this.#limits.responseCounts)} counts. Select count once, use several requests, ${orRaise('responseCounts')}`,
    );
  }

  /** The items of the list that `info` is about, each held back until its turn. */
  admitList<Item>(items: readonly Item[], info: GraphQLResolveInfo): readonly (Item | Promise<Item>)[] {
    const fields = info.fieldNodes.reduce((sum, node) => sum + fieldsIn(node.selectionSet, info.fragments), 0);
    this.#fields += fields * items.length;
    if (this.#fields > this.#limits.responseFields) throw tooManyFields(this.#limits);
    let hasFailed = false;
    const release = (item: Item): Item | Promise<Item> => {
      if (this.#fields <= this.#limits.responseFields) return item;
      // One failure ends the whole list. Each further one would only cost an error's making.
      if (hasFailed) return new Promise(() => undefined);
      hasFailed = true;
      throw tooManyFields(this.#limits);
    };
    // The first item starts the scans that all of them share, which `plan` must see at once.
    return items.map((item, index) => (index > 0 && this.#turnFor(fields)?.then(() => release(item))) || item);
  }

  #turnFor(fields: number): Promise<void> | undefined {
    this.#fieldsInTurn += fields;
    if (this.#fieldsInTurn > FIELDS_PER_TURN) {
      this.#fieldsInTurn = fields;
      this.#turn = this.#turn?.then(() => setImmediate()) ?? setImmediate();
    }
    return this.#turn;
  }
}
