// The oracle: the store's expected contents, as a plain list of events. It shares no code with `src`.
import { ROLES } from './definition.js';

export function isInScope(event, { range: [from, to] = [-Infinity, Infinity], condition }) {
  if (event.tick < from || event.tick >= to) return false;
  return !condition || (event[condition.role] === condition.value) !== condition.isNegated;
}

export class Oracle {
  events = [];
  #definition;
  /** An id outlives its event, so a late retry cannot bring back what was removed. */
  #ids = new Set();
  #contentOfKey = new Map();

  constructor(definition) {
    this.#definition = definition;
  }

  /** A field that the definition lacks is null, and stays so when the definition gains it. */
  toEvent(record) {
    const values = ROLES.map((role) => [role, this.#definition.has(role) ? record[role] : null]);
    return { tick: record.tick, ...Object.fromEntries(values) };
  }

  /** Returns the events that are not duplicates, without adding them. */
  newAmong(events) {
    return events.filter(
      ({ id }, index) => id === null || (!this.#ids.has(id) && events.findIndex((other) => other.id === id) === index),
    );
  }

  add(events) {
    this.events = [...this.events, ...events];
    for (const { id } of events) this.#ids.add(id);
  }

  /** Returns the removed events. */
  remove(scope) {
    const removed = this.events.filter((event) => isInScope(event, scope));
    this.events = this.events.filter((event) => !removed.includes(event));
    return removed;
  }

  /** Returns 'new', 'retry' or 'conflict', and remembers a new key. The order of the events does not matter. */
  useKey(key, events) {
    if (key === undefined) return 'new';
    const content = events
      .map((event) => JSON.stringify(event))
      .sort()
      .join();
    if (this.#contentOfKey.has(key)) return this.#contentOfKey.get(key) === content ? 'retry' : 'conflict';
    this.#contentOfKey.set(key, content);
    return 'new';
  }
}
