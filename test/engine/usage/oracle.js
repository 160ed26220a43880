// What a store of usage events must hold and answer, by brute force. It shares no code with `src`.
import { amountOf, ID_WINDOW_MS, MEASURES, unitsOf } from './events.js';

/** Nulls come first. The texts in use have no surrogates, so JavaScript orders them by code point. */
function compare(a, b) {
  if (a === b) return 0;
  return a === null || (b !== null && a < b) ? -1 : 1;
}

const OPERATORS = {
  eq: (value, operand) => value === operand,
  in: (value, operand) => operand.includes(value),
  isNull: (value, operand) => (value === null) === operand,
  gt: (value, operand) => value !== null && value > operand,
  gte: (value, operand) => value !== null && value >= operand,
  lt: (value, operand) => value !== null && value < operand,
  lte: (value, operand) => value !== null && value <= operand,
  startsWith: (value, operand) => value?.startsWith(operand) === true,
};

function matches(event, where) {
  const [name] = Object.keys(where);
  if (name === 'and') return where.and.every((part) => matches(event, part));
  if (name === 'or') return where.or.some((part) => matches(event, part));
  if (name === 'not') return !matches(event, where.not);
  const read = (operator, operand) => {
    if (!MEASURES[name] || operator === 'isNull') return operand;
    return operator === 'in' ? operand.map((amount) => unitsOf(name, amount)) : unitsOf(name, operand);
  };
  return Object.entries(where[name]).every(([operator, operand]) =>
    OPERATORS[operator](event[name], read(operator, operand)),
  );
}

export function isInScope(event, { where, fromMs = -Infinity, toMs = Infinity }) {
  return event.timeMs >= fromMs && event.timeMs < toMs && (!where || matches(event, where));
}

const valuesOf = (events, name) => events.map((event) => event[name]).filter((value) => value !== null);
const sumOf = (events, name) => valuesOf(events, name).reduce((sum, units) => sum + units, 0n);

function extremeOf(events, name, sign) {
  const values = valuesOf(events, name);
  return values.reduce((best, units) => (compare(units, best) === sign ? units : best), values[0] ?? null);
}

const AGGREGATES = {
  sum: (events, name) => amountOf(name, sumOf(events, name)),
  min: (events, name) => amountOf(name, extremeOf(events, name, -1)),
  max: (events, name) => amountOf(name, extremeOf(events, name, 1)),
  avg(events, name) {
    const { length } = valuesOf(events, name);
    return length === 0 ? null : Number(sumOf(events, name)) / MEASURES[name].unit / length;
  },
  quantile(events, name, { percent }) {
    const values = valuesOf(events, name).sort(compare);
    return amountOf(name, values[Math.max(1, Math.ceil((percent * values.length) / 100)) - 1] ?? null);
  },
  distinct: (events, name) => new Set(valuesOf(events, name)).size,
};

function cellOf(events, question) {
  const each = Object.entries(question.aggregates).map(([kind, names]) => [
    kind,
    Object.fromEntries(names.map((name) => [name, AGGREGATES[kind](events, name, question)])),
  ]);
  return { total: events.length, ...Object.fromEntries(each) };
}

export function bucketEdges(events, { fromMs, toMs, calendar: { sizeMs, offsetMs } }) {
  if (events.length === 0 && (fromMs === undefined || toMs === undefined)) return [];
  const floor = (timeMs) => Math.floor((timeMs + offsetMs) / sizeMs) * sizeMs - offsetMs;
  const endMs = toMs ?? floor(extremeOf(events, 'timeMs', 1)) + sizeMs;
  const edges = [];
  for (let edge = fromMs ?? floor(extremeOf(events, 'timeMs', -1)); edge < endMs; edge = floor(edge) + sizeMs)
    edges.push(edge);
  return [...edges, endMs];
}

function bucketsOf(events, edges) {
  const buckets = edges.slice(1).map(() => []);
  for (const event of events) buckets[edges.findLastIndex((edge) => edge <= event.timeMs)].push(event);
  return buckets;
}

/** As an event whose measures are the group's sums, to which a filter applies. */
function meets(group, { total, sum = {} } = {}) {
  const sums = Object.fromEntries(Object.keys(sum).map((name) => [name, sumOf(group, name)]));
  return matches(
    { total: group.length, ...sums },
    {
      and: Object.entries({ ...(total && { total }), ...sum }).map(([name, comparisons]) => ({ [name]: comparisons })),
    },
  );
}

export function groupsBy(events, by) {
  const groups = new Map();
  for (const event of events) {
    const key = JSON.stringify(by.map((name) => event[name]));
    if (!groups.get(key)?.push(event)) groups.set(key, [event]);
  }
  return [...groups.values()];
}

/** Events that do not count may still make a group. */
export function rankGroups(events, { by, orderBy, having }, counts = () => true) {
  const [score, measure] = orderBy.split('_');
  const sign = orderBy.endsWith('DESC') ? -1 : 1;
  const byKey = (a, b) => by.reduce((order, name) => order || compare(a.events[0][name], b.events[0][name]), 0);
  return groupsBy(events, by)
    .map((group) => ({ events: group, counted: group.filter(counts) }))
    .filter(({ counted }) => meets(counted, having))
    .map(({ events: group, counted }) => ({
      events: group,
      score: score === 'SUM' ? sumOf(counted, measure) : counted.length,
    }))
    .sort((a, b) => (score === 'KEY' ? sign * byKey(a, b) : sign * compare(a.score, b.score) || byKey(a, b)))
    .map((group) => group.events);
}

export class Oracle {
  events = [];
  /** What retention has kept of gauges: events with one value, whose `key` has the dimensions that are known. */
  levels = [];
  #everStored = [];
  /** For each id, the events that were stored with it, oldest first. An id outlives its event. */
  #usesOf = new Map();

  /** What a snapshot holds. */
  copy() {
    const copy = Object.assign(new Oracle(), { events: [...this.events], levels: this.levels });
    copy.#everStored = this.#everStored;
    return copy;
  }

  get storedIds() {
    return [...this.#usesOf.keys()];
  }

  remembers(id) {
    return this.#usesOf.get(id)?.at(-1)?.arrivedMs > Date.now() - ID_WINDOW_MS;
  }

  hasForgotten(id) {
    return this.#usesOf.has(id) && !this.remembers(id);
  }

  /** Whether a replacement of the scope must leave the id out. */
  isVoided(id, scope = {}) {
    if (!this.remembers(id)) return false;
    if (this.events.some((event) => event.id === id && isInScope(event, scope))) return false;
    const uses = this.#usesOf.get(id);
    const latest = uses.filter(({ arrivedMs }) => arrivedMs === uses.at(-1).arrivedMs);
    return latest.some(({ fate }) => fate === 'voided') && latest.every(({ fate }) => fate !== undefined);
  }

  /** Returns how many of the events were new. */
  add(events, { checksIds = true, load } = {}) {
    const before = this.events.length;
    for (const given of events) {
      if (checksIds && this.remembers(given.id)) continue;
      const event = { ...given, load, arrivedMs: Date.now(), fate: undefined };
      if (event.id) this.#usesOf.set(event.id, [...(this.#usesOf.get(event.id) ?? []), event]);
      this.events.push(event);
      this.#everStored.push(event);
    }
    return this.events.length - before;
  }

  /** Returns the removed events, and then the removed levels. `fate` is that of their ids: 'used', 'voided' or 'freed'. */
  remove(scope, fate = 'used') {
    // A kept level goes if its event would, whatever else that held.
    const goes = ({ key, timeMs }) => this.#everStored.every((other) => isInScope({ ...other, ...key, timeMs }, scope));
    const gone = this.levels.filter(goes);
    this.levels = this.levels.filter((level) => !gone.includes(level));
    return [...this.removeEach((event) => isInScope(event, scope), fate), ...gone.map(() => ({ isLevel: true }))];
  }

  removeEach(isRemoved, fate) {
    const removed = this.events.filter(isRemoved);
    this.events = this.events.filter((event) => !isRemoved(event));
    for (const event of removed) {
      if (!this.#usesOf.has(event.id)) continue;
      event.fate = fate;
      this.#usesOf.set(
        event.id,
        this.#usesOf.get(event.id).filter((use) => use.fate !== 'freed'),
      );
    }
    return removed;
  }

  /** The scope's events, by tick and then id. */
  listing(scope, tickMs) {
    return this.events
      .filter((event) => isInScope(event, scope))
      .map((event) => ({ ...event, timeMs: Math.floor(event.timeMs / tickMs) * tickMs }))
      .sort((a, b) => a.timeMs - b.timeMs || compare(a.id, b.id));
  }

  /** The count's own aggregates and its buckets. */
  answer(question) {
    const events = this.events.filter((event) => isInScope(event, question));
    const edges = bucketEdges(events, question);
    const { runningSum } = question;
    let [total, units] = [0, 0n];
    const buckets = bucketsOf(events, edges).map((some, index) => {
      const bucket = { start: new Date(edges[index]).toISOString(), ...cellOf(some, question) };
      if (!runningSum) return bucket;
      [total, units] = [total + some.length, units + sumOf(some, runningSum)];
      return { ...bucket, cumulative: { total, sum: { [runningSum]: amountOf(runningSum, units) } } };
    });
    return { ...cellOf(events, question), buckets };
  }

  /** The first pages of groups, at most `pagesMax` of them. */
  pages(question, pagesMax) {
    const { by, first } = question;
    const events = this.events.filter((event) => isInScope(event, question));
    const edges = bucketEdges(events, question);
    const groups = rankGroups(events, question);
    const length = Math.min(pagesMax, Math.max(1, Math.ceil(groups.length / first)));
    return Array.from({ length }, (_, number) => {
      const page = groups.slice(number * first, (number + 1) * first);
      return {
        otherTotal: events.length - page.flat().length,
        hasNextPage: (number + 1) * first < groups.length,
        nodes: page.map((group) => ({
          key: Object.fromEntries(by.map((name) => [name, group[0][name]])),
          count: bucketsOf(group, edges).map((some) => some.length),
          ...cellOf(group, question),
        })),
      };
    });
  }
}
