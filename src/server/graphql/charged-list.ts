// Spreads the building of a response's long lists over the event loop, so that other requests can run.
import { setImmediate } from 'node:timers/promises';

/** Each is at most about 10 ms of work: the first for the plan executor, the second for the standard one. */
const PLANNED_FIELDS_PER_TURN = 50_000;
const STANDARD_FIELDS_PER_TURN = 5000;

/** Counts one response's fields into turns. A turn is one iteration of the event loop. */
export class Turns {
  /** Throws once the response is over its budget, which another list may cause while this one waits. */
  readonly checkBudget: () => void;
  #fieldsInTurn = 0;
  #turn: Promise<void> | undefined;

  constructor(checkBudget: () => void) {
    this.checkBudget = checkBudget;
  }

  /** Takes `fields` from this turn. If it is used up, returns a promise after which the caller must ask again. */
  take(fields: number): Promise<void> | undefined {
    if (this.#fieldsInTurn < PLANNED_FIELDS_PER_TURN) {
      this.#fieldsInTurn += fields;
      return undefined;
    }
    this.#turn ??= setImmediate().then(() => {
      this.#fieldsInTurn = 0;
      this.#turn = undefined;
      this.checkBudget();
    });
    return this.#turn;
  }

  /** Reserves `fields` in the first turn that has room, and returns its start unless that is this turn. */
  reserve(fields: number): Promise<void> | undefined {
    this.#fieldsInTurn += fields;
    if (this.#fieldsInTurn > STANDARD_FIELDS_PER_TURN) {
      this.#fieldsInTurn = fields;
      this.#turn = this.#turn?.then(() => setImmediate()) ?? setImmediate();
    }
    return this.#turn;
  }
}

/** A list that the budget has been charged for. The plan executor reads `items`, and the standard one iterates. */
export class ChargedList<Item> implements Iterable<Item | Promise<Item>> {
  readonly items: readonly Item[];
  readonly #fieldsPerItem: number;
  readonly #turns: Turns;

  constructor(items: readonly Item[], fieldsPerItem: number, turns: Turns) {
    this.items = items;
    this.#fieldsPerItem = fieldsPerItem;
    this.#turns = turns;
  }

  /** Call before each item. If it returns a promise, wait for that and call again. */
  pause(): Promise<void> | undefined {
    return this.#turns.take(this.#fieldsPerItem);
  }

  /** The standard executor starts all items at once, so those of later turns are promises. */
  [Symbol.iterator](): Iterator<Item | Promise<Item>> {
    let hasFailed = false;
    const release = (item: Item): Item | Promise<Item> => {
      // The first error fails the whole list. Leave the other items pending to avoid creating an error for each.
      if (hasFailed) return new Promise(() => undefined);
      try {
        this.#turns.checkBudget();
        return item;
      } catch (error) {
        hasFailed = true;
        throw error;
      }
    };
    const defer = (item: Item) => this.#turns.reserve(this.#fieldsPerItem)?.then(() => release(item)) ?? item;
    // Never defer the first item: it starts the scans that all items share, and `plan` must see them at once.
    return this.items.map((item, index) => (index > 0 ? defer(item) : item)).values();
  }
}
