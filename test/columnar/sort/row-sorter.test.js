import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rollUpDense } from '../../../src/columnar/sort/dense-roll-up.js';
import { RowSorter } from '../../../src/columnar/sort/row-sorter.js';
import { check } from '../../support/property.js';

const NULL = -Infinity;

function rowsOf(events) {
  const column = (name, absent) => Float64Array.from(events, (event) => event[name] ?? absent);
  const sums = column('amount', 0);
  const present = Float64Array.from(events, ({ amount }) => Number(amount !== null));
  return {
    length: events.length,
    ticks: column('tick'),
    counts: column('count', 1),
    dimensions: new Map([['key', { ordinals: column('key', NULL) }]]),
    measures: new Map([['amount', { present, sums, mins: sums, maxes: sums }]]),
  };
}

function listOf({ ticks, counts, dimensions, measures }) {
  const { present, sums, mins, maxes } = measures.get('amount');
  const columns = [dimensions.get('key').ordinals, ticks, counts, present, sums, mins, maxes];
  return Array.from(ticks, (_, row) => columns.map((column) => column[row]));
}

function rolledUp(events, compare) {
  const groups = new Map();
  for (const event of events)
    groups.set(`${event.key} ${event.tick}`, [...(groups.get(`${event.key} ${event.tick}`) ?? []), event]);
  const rows = [...groups.values()].map((group) => {
    const amounts = group.flatMap(({ amount }) => amount ?? []);
    const extremes = amounts.length > 0 ? [Math.min(...amounts), Math.max(...amounts)] : [0, 0];
    const sum = amounts.reduce((total, amount) => total + amount, 0);
    return [group[0].key ?? NULL, group[0].tick, group.length, amounts.length, sum, ...extremes];
  });
  return rows.sort(compare);
}

const byKey = (a, b) => (a[0] === b[0] ? 0 : a[0] - b[0]);
const eventsAt = (tick, minLength) =>
  fc.array(fc.record({ tick, key: fc.option(fc.integer({ min: -2, max: 2 })), amount: fc.option(fc.integer()) }), {
    minLength,
    maxLength: 400,
    size: 'max',
  });

test('times that are spread out, tied or bunched sort alike', () => {
  const bunched = (bunches) => fc.tuple(fc.nat(bunches), fc.nat(3)).map(([bunch, tick]) => bunch * 2 ** 25 + tick);
  const ticks = [fc.integer({ min: -(2 ** 40), max: 2 ** 40 }), bunched(300), bunched(2), fc.nat(20)];
  const property = fc.property(fc.oneof(...ticks.map((tick) => eventsAt(tick, 1))), (events) => {
    const sorter = new RowSorter(rowsOf(events), ['key']);
    expect(listOf(sorter.index([], ['key']).slice())).toEqual(rolledUp(events, (a, b) => a[1] - b[1] || byKey(a, b)));
    expect(listOf(sorter.index(['key']).slice())).toEqual(rolledUp(events, (a, b) => byKey(a, b) || a[1] - b[1]));
  });
  check(property, 60);
});

test('rows with few keys roll up without a sort', () => {
  const property = fc.property(eventsAt(fc.integer({ min: -5, max: 5 }), 20), (events) => {
    expect(listOf(rollUpDense(rowsOf(events), ['key']))).toEqual(
      rolledUp(events, (a, b) => byKey(a, b) || a[1] - b[1]),
    );
  });
  check(property, 30);
});

test('sums that a float cannot hold are left to the sort', () => {
  const events = [1, 2, 3].map(() => ({ tick: 0, key: 0, amount: 2 ** 52 }));
  expect(rollUpDense(rowsOf(events), ['key'])).toBeUndefined();
});
